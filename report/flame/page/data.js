// Unpacks what page.c wrote, and adds up the samples that are selected.

const data = JSON.parse(document.getElementById("data").textContent);
const NEW = 0, OLD = 1;
const comparing = data.profiles.length > 1;

// LEB128 numbers in base64. Periods exceed 32 bits, so no shifts.
class Numbers {
	constructor(base64) {
		this.bytes = atob(base64);
		this.at = 0;
	}

	next() {
		for (let value = 0, scale = 1; ; scale *= 128) {
			const byte = this.bytes.charCodeAt(this.at++);
			value += (byte & 127) * scale;
			if (!(byte & 128))
				return value;
		}
	}

	// Calls `read` until nothing is left.
	records(read) {
		const list = [];
		while (this.at < this.bytes.length)
			list.push(read(this));
		return list;
	}
}

const kindNamed = name => data.kinds.find(kind => kind.name === name);
const THREAD = kindNamed("thread"), INLINED = kindNamed("inlined"), OFF_CPU = kindNamed("off-CPU");
const ALL = {name: "all", file: "", kind: THREAD};

const functions = new Numbers(data.functions).records(from => ({
	name: data.strings[from.next()],
	file: data.strings[from.next()],
	kind: data.kinds[from.next()],
	matches: false, // The search.
}));

// A source line in a function.
const sites = new Numbers(data.sites).records(from => ({
	func: functions[from.next()],
	path: data.strings[from.next()],
	line: from.next(),
}));

const threads = data.profiles.map(profile => new Numbers(profile.threads).records(from => ({
	name: data.strings[from.next()],
	tid: from.next() | 0,
})));

// A cell holds the samples of one stack and thread in one slice of time.
function readCells(tree) {
	const HAS_THREAD = 1, HAS_SAMPLES = 2, HAS_PERIOD = 4, FLAGS = 8;
	const from = new Numbers(tree.cells), most = from.bytes.length;
	const cells = {
		slices: tree.slices,
		starts: new Uint32Array(tree.slices + 1),
		node: new Uint32Array(most),
		thread: new Uint32Array(most),
		samples: new Uint32Array(most),
		period: new Float64Array(most),
	};
	for (let slice = 0, at = 0, thread = 0; slice < tree.slices; slice++) {
		const end = cells.starts[slice + 1] = at + from.next();
		for (; at < end; at++) {
			const head = from.next(), flags = head % FLAGS;
			cells.node[at] = (head - flags) / FLAGS;
			cells.thread[at] = thread = flags & HAS_THREAD ? from.next() : thread;
			cells.samples[at] = flags & HAS_SAMPLES ? from.next() : 1;
			cells.period[at] = flags & HAS_PERIOD ? from.next() : cells.samples[at] * tree.usualPeriod;
		}
	}
	return cells;
}

// One event of one profile. Node 0 is the root, and a parent comes before its children.
class Tree {
	constructor(packed, side) {
		const count = this.count = packed.nodeCount, from = new Numbers(packed.nodes);
		this.threads = threads[side];
		this.cells = readCells(packed);
		for (const links of ["parent", "site", "firstChild", "nextSibling"])
			this[links] = new Uint32Array(count);
		for (const sums of ["selfPeriod", "selfSamples", "period", "samples"])
			this[sums] = new Float64Array(count);
		this.matched = new Uint8Array(count);
		for (let node = 1; node < count; node++) {
			const parent = this.parent[node] = node - from.next();
			this.site[node] = from.next();
			this.nextSibling[node] = this.firstChild[parent];
			this.firstChild[parent] = node;
		}
		this.longWaits = this.findLongWaits();
	}

	// A wait is stamped at its end. One that is longer than a slice also lies in those before it.
	findLongWaits() {
		const {cells} = this, waits = [];
		for (let slice = 0; slice < cells.slices; slice++) {
			for (let at = cells.starts[slice]; at < cells.starts[slice + 1]; at++) {
				if (cells.period[at] > data.sliceNs && this.func(cells.node[at]).kind === OFF_CPU)
					waits.push({at, slice});
			}
		}
		return waits;
	}

	// The part of such a wait that lies from the slice `first` up to `end`.
	waitWithin({at, slice}, first, end) {
		const until = (slice + 1) * data.sliceNs, since = until - this.cells.period[at];
		return Math.max(0, Math.min(until, end * data.sliceNs) - Math.max(since, first * data.sliceNs));
	}

	func(node) {
		return sites[this.site[node]].func;
	}

	threadPeriods() {
		const {cells} = this, periods = new Float64Array(this.threads.length);
		for (let at = 0; at < cells.starts[cells.slices]; at++)
			periods[cells.thread[at]] += cells.period[at];
		return periods;
	}

	// Counts only the threads that `wanted` accepts, in a range of slices or, if null, in all.
	select(wanted, range) {
		const {cells, parent, selfPeriod, selfSamples, period, samples} = this;
		const [first, end] = range ?? [0, cells.slices];
		const shown = this.shownThreads = Uint8Array.from(this.threads, wanted);
		selfPeriod.fill(0);
		selfSamples.fill(0);
		for (let at = cells.starts[first]; at < cells.starts[end]; at++) {
			if (shown[cells.thread[at]]) {
				selfPeriod[cells.node[at]] += cells.period[at];
				selfSamples[cells.node[at]] += cells.samples[at];
			}
		}
		for (const wait of range ? this.longWaits : []) {
			// What came before the timeline's start counts with its first slice.
			const {at} = wait, part = this.waitWithin(wait, first || -Infinity, end), counted = wait.slice < end;
			if (part && shown[cells.thread[at]]) {
				selfPeriod[cells.node[at]] += counted ? part - cells.period[at] : part;
				selfSamples[cells.node[at]] += counted ? 0 : cells.samples[at];
			}
		}
		period.set(selfPeriod);
		samples.set(selfSamples);
		for (let node = this.count - 1; node > 0; node--) {
			period[parent[node]] += period[node];
			samples[parent[node]] += samples[node];
		}
	}

	// Marks the nodes whose stack has a function that matches.
	markMatches() {
		const {matched, parent, site} = this;
		const matches = Uint8Array.from(sites, each => each.func.matches);
		for (let node = 1; node < this.count; node++)
			matched[node] = matched[parent[node]] | matches[site[node]];
	}

	// Each sample counts once, however many of its frames match.
	matchedShare() {
		let sum = 0;
		for (let node = 1; node < this.count; node++)
			sum += this.matched[node] * this.selfPeriod[node];
		return sum / (this.period[0] || 1);
	}
}
