// browse.js PAGE STEP...: opens a local page in headless Chromium, plays the steps as real input
// events, and prints what they read as a JSON array. Fails if the page throws, logs an error, opens
// a dialog or asks for anything but itself. The steps are the methods of `steps`, as in "hover 0.5 2".
"use strict";
const {spawn} = require("child_process");
const fs = require("fs");
const path = require("path");

const [page, ...script] = process.argv.slice(2);
const url = require("url").pathToFileURL(page).href;
const ROW_HEIGHT = 19;
const profile = fs.mkdtempSync(path.resolve("chromium-"));
const browser = spawn("chromium", [
	"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
	"--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
	`--user-data-dir=${profile}`, ...(process.getuid() === 0 ? ["--no-sandbox"] : []), "about:blank",
], {stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"]});

const faults = [], readings = [], waiting = new Map();
let sessionId, lastId = 0, unread = "", onLoad, finished = false;

function send(method, params = {}) {
	browser.stdio[3].write(JSON.stringify({id: ++lastId, method, params, sessionId}) + "\0");
	return new Promise((resolve, reject) => waiting.set(lastId, {resolve, reject}));
}

function receive({id, result, error, method, params}) {
	if (id)
		error ? waiting.get(id).reject(new Error(error.message)) : waiting.get(id).resolve(result);
	else if (method === "Page.loadEventFired")
		onLoad?.();
	else if (method === "Runtime.exceptionThrown" || method === "Page.javascriptDialogOpening" ||
		method === "Log.entryAdded" && params.entry.level === "error" ||
		method === "Network.requestWillBeSent" && params.request.url !== url)
		faults.push(`${method} ${JSON.stringify(params)}`);
	if (method === "Page.javascriptDialogOpening")
		send("Page.handleJavaScriptDialog", {accept: false});
}

browser.stdio[4].setEncoding("utf8").on("data", text => {
	const messages = (unread + text).split("\0");
	unread = messages.pop();
	messages.forEach(message => receive(JSON.parse(message)));
});

browser.on("close", () => {
	fs.rmSync(profile, {recursive: true, force: true, maxRetries: 5});
	if (!finished)
		faults.push("Chromium ended early");
	console.log(JSON.stringify(readings));
	faults.forEach(fault => console.error(fault));
	process.exitCode = faults.length ? 1 : 0;
});

async function evaluate(expression) {
	const {result, exceptionDetails} =
		await send("Runtime.evaluate", {expression, returnByValue: true, awaitPromise: true});
	if (exceptionDetails)
		throw new Error(`${expression}: ${result.description}`);
	return result.value;
}

const find = id => `document.getElementById("${id}")`;
const settle = () => evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
const mouse = (type, at, buttons = 0) =>
	send("Input.dispatchMouseEvent", {type, ...at, buttons, button: buttons ? "left" : "none", clickCount: 1});

// `across` is a share of the element's width, and `row` one of the graph's.
async function point(id, across, row = null) {
	const box = await evaluate(`${find(id)}.getBoundingClientRect().toJSON()`);
	return {x: box.x + box.width * across, y: box.y + (row === null ? box.height / 2 : (+row + 0.5) * ROW_HEIGHT)};
}

async function hold(from, to) {
	await mouse("mouseMoved", from);
	await mouse("mousePressed", from, 1);
	await mouse("mouseMoved", to, 1);
}

async function drag(from, to = from) {
	await hold(from, to);
	await mouse("mouseReleased", to, 1);
}

const steps = {
	click: async id => drag(await point(id, 0.5)),
	zoom: async (across, row) => drag(await point("graph", across, row)),
	drag: async (from, to) => drag(await point("timeline", from), await point("timeline", to)),
	hold: async (from, to) => hold(await point("timeline", from), await point("timeline", to)),
	rest: ms => evaluate(`new Promise(done => setTimeout(done, ${ms}))`),
	wheel: async rows => send("Input.dispatchMouseEvent",
		{type: "mouseWheel", ...await point("graph", 0.5), deltaX: 0, deltaY: rows * ROW_HEIGHT}),
	type: (...words) => send("Input.insertText", {text: words.join(" ")}),
	focus: id => evaluate(`${find(id)}.focus()`),
	async key(key) {
		const windowsVirtualKeyCode = {Escape: 27, ArrowDown: 40}[key];
		for (const type of ["keyDown", "keyUp"])
			await send("Input.dispatchKeyEvent", {type, key, windowsVirtualKeyCode});
	},
	prefer: value => send("Emulation.setEmulatedMedia", {features: [{name: "prefers-color-scheme", value}]}),
	size: (width, height) => send("Emulation.setDeviceMetricsOverride",
		{width: +width, height: +height, deviceScaleFactor: 1, mobile: false}),
	shoot: async file => fs.writeFileSync(file, (await send("Page.captureScreenshot")).data, "base64"),

	// These each add a reading.
	evaluate: async (...words) => readings.push(await evaluate(words.join(" "))),
	read: id => steps.evaluate(`${find(id)}.hidden ? "" : ${find(id)}.innerText.replace(/\\s+/g, " ").trim()`),
	async hover(across, row) {
		await mouse("mouseMoved", await point("graph", across, row));
		await settle();
		await steps.read("tooltip");
	},
	color: (across, row) => steps.evaluate(`[...${find("graph")}.getContext("2d").getImageData(
		${find("graph")}.width * ${across}, ${row * ROW_HEIGHT + 2}, 1, 1).data]`),
};

async function play() {
	const {targetId} = await send("Target.createTarget", {url: "about:blank"});
	({sessionId} = await send("Target.attachToTarget", {targetId, flatten: true}));
	for (const domain of ["Page", "Runtime", "Log", "Network"])
		await send(`${domain}.enable`);
	await steps.size(1200, 700);
	await steps.prefer("light");
	await Promise.all([new Promise(resolve => onLoad = resolve), send("Page.navigate", {url})]);
	for (const step of script) {
		const [name, ...words] = step.split(" ");
		await settle();
		await steps[name](...words);
	}
}

play().catch(error => faults.push(error.stack)).then(() => {
	finished = true;
	sessionId = undefined;
	send("Browser.close");
});
