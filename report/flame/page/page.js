// The controls, the tooltip and the state that joins them. Names reach the page only as text.

const byId = id => document.getElementById(id);
const percent = share => (100 * share).toFixed(2) + "%";
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const MOST_LINES = 4, MOST_THREADS = 2000;
const SLOW_MS = 25, REST_MS = 120;

function element(tag, ...children) {
	const made = document.createElement(tag);
	made.append(...children);
	return made;
}

const state = {
	event: null,
	trees: [],
	thread: {}, // A name, a name and a tid, or neither.
	range: null,
	inverted: false,
	widthSide: NEW,
	searching: false,
	zoomed: null,
	pointer: null,
	selectingMs: 0, // How long the last new selection took to draw.
	postponed: null,
};

const graph = new Graph(byId("scroller"), byId("rows"), byId("graph"));

// Where the graph cannot keep up with a drag, it waits until the pointer rests.
const timeline = new Timeline(byId("timeline"), (range, released) => {
	const choose = () => change({range}, "samples");
	clearTimeout(state.postponed);
	if (released || state.selectingMs < SLOW_MS)
		return choose();
	timeline.draw(range, state.searching);
	state.postponed = setTimeout(choose, REST_MS);
});

// However many events arrive, the work is done once for each frame of the screen.
const stale = new Set();

function update(...parts) {
	if (!stale.size)
		requestAnimationFrame(refresh);
	for (const part of ["picture", ...parts])
		stale.add(part);
}

function refresh() {
	const {trees} = state, changed = new Set(stale), started = performance.now();
	stale.clear();
	if (changed.has("samples"))
		selectSamples();
	if (changed.has("samples") || changed.has("frames"))
		state.root = Frame.root(trees, state.inverted, state.widthSide);
	if (changed.has("search"))
		search();
	if (changed.has("search") || changed.has("threads"))
		timeline.measure(trees[NEW]);
	if (changed.size > 1)
		showFigures();

	// The zoom is kept as it was asked for, as a range may lack the frame for a moment.
	const zoomed = state.zoomed ? state.root.follow(state.zoomed) : state.root;
	byId("reset").disabled = !zoomed.parent && !state.range;
	byId("empty").hidden = state.root.weight > 0;
	byId("timeline").hidden = trees[NEW].cells.slices < 2;
	if (!byId("timeline").hidden)
		timeline.draw(state.range, state.searching);
	graph.layOut(zoomed, (graph.scroller.scrollTop + graph.scroller.clientHeight) / ROW_HEIGHT);
	const hovered = state.pointer && graph.frameAt(state.pointer);
	graph.draw(zoomed, hovered, state.searching);
	showTooltip(hovered);
	if (changed.has("samples"))
		state.selectingMs = performance.now() - started;
}

function selectSamples() {
	const {name, tid} = state.thread;
	const named = thread => name === undefined || thread.name === name;
	state.trees[NEW].select(thread => named(thread) && (tid === undefined || thread.tid === tid), state.range);
	// Another run has other ids and times, and may have other names.
	state.trees[OLD]?.select(threads[OLD].some(named) ? named : () => true, null);
}

// Names such as "operator[]" are found as they are typed, and anything else as a pattern.
function search() {
	const text = byId("search").value, anyCase = text === text.toLowerCase();
	let pattern = null;
	try {
		pattern = new RegExp(text, anyCase ? "i" : "");
	} catch {
		// It is plain text, or a pattern that is still being typed.
	}
	state.searching = text !== "";
	const literal = func => (anyCase ? func.name.toLowerCase() : func.name).includes(text);
	const test = functions.some(literal) && !/[|^$]/.test(text) ? literal
		: func => literal(func) || pattern?.test(func.name) === true;
	for (const func of functions)
		func.matches = state.searching && func.kind !== THREAD && test(func);
	for (const tree of state.trees)
		tree.markMatches();
}

const formatCost = period => state.event.isTime ? formatTime(period) : counted(period, "event");

function showFigures() {
	const {trees, range} = state;
	const totals = tree => `${counted(tree.samples[0], "sample")} · ${formatCost(tree.period[0])}`;
	byId("summary").textContent = `${state.event.name} · ${totals(trees[NEW])}` +
		(range ? ` · from ${range.map(slice => formatTime(sliceTime(slice), 9)).join(" to ")}` : "") +
		(comparing ? `, against ${totals(trees[OLD])} in ${data.profiles[OLD].name}` : "");
	byId("matched").textContent = !state.searching ? "" : `${percent(trees[NEW].matchedShare())} matched` +
		(comparing ? `, was ${percent(trees[OLD].matchedShare())}` : "");
	const pressed = {
		"top-down": !state.inverted,
		inverted: state.inverted,
		old: state.widthSide === OLD,
		new: state.widthSide === NEW,
	};
	for (const [id, on] of Object.entries(pressed))
		byId(id).setAttribute("aria-pressed", on);
}

const tableRow = (title, ...cells) =>
	element("tr", element("th", title), ...cells.map(cell => element("td", cell)));

function describe(frame) {
	const {func} = frame, about = [func.file, func.kind.name].filter(Boolean).join(" · ");
	const row = (title, side, {period, samples}) => tableRow(title,
		percent(period / (state.trees[side].period[0] || 1)), formatCost(period), counted(samples, "sample"));
	const figures = element("table");
	if (comparing) {
		const points = 100 * (frame.share(NEW) - frame.share(OLD));
		figures.append(row("Old", OLD, frame.parts[OLD]), row("New", NEW, frame.parts[NEW]),
			tableRow("Change", (points > 0 ? "+" : "") + points.toFixed(2)));
	} else {
		figures.append(row("Total", NEW, frame.parts[NEW]));
		if (!state.inverted && func.kind !== THREAD)
			figures.append(row("Self", NEW, frame.self(NEW)));
	}
	const parts = [element("h2", func.name), element("p", frame.parent ? about : ""), figures];
	const lines = frame.lines().slice(0, MOST_LINES);
	if (lines.length) {
		parts.push(element("table", ...lines.map(({path, line, share}) =>
			tableRow(line ? `${path}:${line}` : path, percent(share)))));
		parts.at(-1).className = "lines";
	}
	return parts;
}

function showTooltip(frame) {
	const tooltip = byId("tooltip");
	tooltip.hidden = !frame;
	graph.canvas.style.cursor = frame ? "pointer" : "";
	if (!frame)
		return;
	if (tooltip.frame !== frame)
		tooltip.replaceChildren(...describe(tooltip.frame = frame));
	const {clientX, clientY} = state.pointer, {offsetWidth, offsetHeight} = tooltip;
	const x = Math.min(clientX + 14, innerWidth - offsetWidth - 8);
	const y = clientY + 20 + offsetHeight < innerHeight ? clientY + 20 : clientY - offsetHeight - 14;
	tooltip.style.translate = `${Math.max(0, x)}px ${Math.max(0, y)}px`;
}

// Each name, and under a name that several threads have, each of them.
function listThreads() {
	const periods = state.trees[NEW].threadPeriods(), whole = periods.reduce((a, b) => a + b, 0);
	const heaviestFirst = (a, b) => b.period - a.period, names = new Map();
	threads[NEW].map((thread, id) => ({...thread, period: periods[id]})).filter(thread => thread.period)
		.sort(heaviestFirst).forEach((thread, rank) => {
			const {name} = thread, group = names.get(name) ?? {name, period: 0, count: 0, listed: []};
			names.set(name, group);
			group.period += thread.period;
			group.count++;
			if (rank < MOST_THREADS)
				group.listed.push(thread);
		});
	const select = byId("thread");
	const add = (label, thread) => select.append(Object.assign(
		new Option(thread.period ? `${label} · ${percent(thread.period / whole)}` : label), {thread}));
	select.replaceChildren();
	add("All threads", state.thread = {});
	for (const group of [...names.values()].sort(heaviestFirst).slice(0, MOST_THREADS)) {
		add(`${group.name} (${group.count > 1 ? counted(group.count, "thread") : group.listed[0]?.tid ?? "1 thread"})`, group);
		for (const thread of group.count > 1 ? group.listed : [])
			add(`\u2003${thread.name} (${thread.tid})`, thread);
	}
}

function showEvent(index) {
	state.event = data.events[index];
	state.trees = state.event.trees.map((packed, side) => new Tree(packed, side));
	if (state.trees[NEW].cells.slices < 2)
		state.range = null;
	listThreads();
	update("samples", "threads", "search");
}

function showTheme(dark) {
	document.documentElement.dataset.theme = dark ? "dark" : "light";
	byId("theme").textContent = dark ? "Light" : "Dark";
	byId("theme").onclick = () => showTheme(!dark);
	theme.read();
	const keys = comparing
		? [["smaller share", -0.8], ["the same", 0], ["larger share", 0.8]]
			.map(([name, change]) => [name, theme.changeColor(change)])
		: data.kinds.map(kind => [kind.name, theme.kindColor(kind)]);
	byId("legend").replaceChildren(...keys.map(([name, color]) => {
		const swatch = Object.assign(element("span"), {className: "swatch"});
		swatch.style.background = color;
		return element("li", swatch, name);
	}));
	update("frames");
}

function showNotes() {
	const [first, ...rest] = data.notes, notes = byId("notes");
	notes.hidden = !first;
	notes.open = rest.length > 0 && rest.length < 4;
	notes.firstChild.textContent = first + (rest.length < 4 ? "" : ` (and ${counted(rest.length, "more note")})`);
	notes.lastChild.append(...rest.map(note => element("li", note)));
}

function change(values, ...parts) {
	Object.assign(state, values);
	update(...parts);
}

function invert(inverted) {
	graph.scroller.scrollTop = 0;
	change({inverted, zoomed: null}, "frames");
}

function onKey(event) {
	const box = byId("search"), typing = event.target.matches("input, select");
	if (event.key === "Escape" && event.target === box) {
		box.value = "";
		box.blur();
		update("search");
	} else if (event.key === "Escape") {
		byId("reset").click();
	} else if (event.ctrlKey || event.metaKey ? event.key === "f" : event.key === "/" && !typing) {
		event.preventDefault();
		box.focus();
		box.select();
	} else if (event.key === "i" && !typing && !event.ctrlKey && !event.metaKey) {
		invert(!state.inverted);
	}
}

function listen() {
	graph.canvas.onpointermove = pointer => change({pointer});
	graph.canvas.onpointerleave = () => change({pointer: null});
	graph.canvas.onclick = event => change({zoomed: graph.frameAt(event) ?? state.zoomed});
	graph.scroller.onscroll = () => update();
	new ResizeObserver(() => update()).observe(graph.scroller);
	byId("top-down").onclick = () => invert(false);
	byId("inverted").onclick = () => invert(true);
	byId("old").onclick = () => change({widthSide: OLD}, "frames");
	byId("new").onclick = () => change({widthSide: NEW}, "frames");
	byId("reset").onclick = () => change({zoomed: null, range: null}, "samples");
	byId("search").oninput = () => update("search");
	byId("event").onchange = ({target}) => showEvent(target.selectedIndex);
	byId("thread").onchange = ({target}) =>
		change({thread: target.selectedOptions[0].thread}, "samples", "threads");
	document.onkeydown = onKey;
}

document.title = `${data.title} · flame graph`;
byId("title").textContent = byId("title").title = data.title;
byId("event").append(...data.events.map(event => new Option(event.name)));
byId("event").hidden = data.events.length < 2;
byId("widths").hidden = !comparing;
const darkness = matchMedia("(prefers-color-scheme: dark)");
darkness.onchange = () => showTheme(darkness.matches);
showTheme(darkness.matches);
showNotes();
showEvent(0);
listen();
