// The samples over time, on which dragging selects a range of slices.

const AXIS_HEIGHT = 16;

function formatTime(ns, digits = 3) {
	const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find(each => ns >= each[1]) ?? ["ns", 1];
	const value = ns / size;
	return ns ? `${value >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits)} ${unit}` : "0";
}

const sliceTime = slice => data.startNs + slice * data.sliceNs;

class Timeline {
	// `choose` gets [first, end] as the pointer moves, or null after a plain click, and whether
	// the button has been released.
	constructor(canvas, choose) {
		this.canvas = canvas;
		let anchor = null;
		canvas.onpointerdown = event => {
			if (event.button)
				return;
			anchor = event.clientX;
			canvas.setPointerCapture(event.pointerId);
		};
		const drag = event => {
			if (anchor === null)
				return;
			const [left, right] = [anchor, event.clientX].sort((a, b) => a - b);
			choose(right - left < 3 ? null : [this.sliceAt(left), this.sliceAt(right) + 1],
				event.type === "pointerup");
		};
		canvas.onpointermove = drag;
		canvas.onpointerup = drag;
		canvas.onlostpointercapture = () => anchor = null;
	}

	sliceAt(clientX) {
		const {left, width} = this.canvas.getBoundingClientRect();
		return Math.max(0, Math.min(this.slices - 1, Math.floor((clientX - left) / width * this.slices)));
	}

	// Stacks each bar from the kinds of code that were sampled; layer 0 is what the search matches.
	measure(tree) {
		const {cells} = tree, layers = data.kinds.length + 1;
		const siteLayers = Uint8Array.from(sites, site => 1 + data.kinds.indexOf(site.func.kind));
		this.slices = cells.slices;
		// A bar of a few samples would show only chance.
		const bars = Math.min(250, Math.max(40, cells.starts[cells.slices] / 20));
		this.slicesPerBar = Math.ceil(cells.slices / bars);
		const step = this.slicesPerBar;
		const layerOf = node => tree.matched[node] ? 0 : siteLayers[tree.site[node]];
		this.bars = [];
		for (let first = 0; first < cells.slices; first += step) {
			const end = Math.min(first + step, cells.slices), bar = new Float64Array(layers);
			for (let at = cells.starts[first]; at < cells.starts[end]; at++) {
				if (tree.shownThreads[cells.thread[at]])
					bar[layerOf(cells.node[at])] += cells.period[at];
			}
			this.bars.push(bar);
		}
		for (const wait of tree.longWaits.filter(({at}) => tree.shownThreads[cells.thread[at]])) {
			const layer = layerOf(cells.node[wait.at]), own = Math.floor(wait.slice / step);
			this.bars[own][layer] -= cells.period[wait.at];
			for (let bar = own, part = 1; bar >= 0 && part; bar--)
				this.bars[bar][layer] += part = tree.waitWithin(wait, bar * step, (bar + 1) * step);
		}
	}

	draw(range, searching) {
		const context = freshContext(this.canvas);
		const width = this.canvas.clientWidth, height = this.canvas.clientHeight - AXIS_HEIGHT;
		const sliceWidth = width / this.slices, barWidth = this.slicesPerBar * sliceWidth;
		const tallest = Math.max(1, ...this.bars.map(bar => bar.reduce((a, b) => a + b)));
		const colors = [theme.match, ...data.kinds.map(kind => theme.kindColor(kind))];
		context.fillStyle = theme.panel;
		context.fillRect(0, 0, width, height);
		this.bars.forEach((bar, i) => {
			const x = Math.round(i * barWidth), size = Math.max(1, Math.round((i + 1) * barWidth) - x - 1);
			let y = height;
			bar.forEach((period, layer) => {
				const rise = period / tallest * (height - 4);
				context.globalAlpha = searching && layer ? 0.35 : 1;
				context.fillStyle = colors[layer];
				context.fillRect(x, y -= rise, size, rise);
			});
		});
		if (range) {
			const [left, right] = range.map(slice => Math.round(slice * sliceWidth));
			context.globalAlpha = 0.72;
			context.fillStyle = theme.page;
			context.fillRect(0, 0, left, height);
			context.fillRect(right, 0, width - right, height);
			context.globalAlpha = 1;
			context.strokeStyle = theme.text;
			context.strokeRect(left + 0.5, 0.5, right - left - 1, height - 1);
		}
		context.globalAlpha = 1;
		this.drawAxis(context, width, height);
	}

	drawAxis(context, width, y) {
		const span = this.slices * data.sliceNs, least = span * 90 / width;
		const power = 10 ** Math.floor(Math.log10(least));
		const step = power * [1, 2, 5, 10].find(factor => factor * power >= least);
		context.font = "11px system-ui, sans-serif";
		context.fillStyle = theme.quiet;
		for (let tick = Math.ceil(data.startNs / step), left = 100; left--; tick++) {
			const x = Math.round((tick * step - data.startNs) / span * width);
			if (x > width - 50)
				break;
			context.fillRect(x, y, 1, 5);
			context.fillText(formatTime(tick * step, 9), x + 4, y + 10);
		}
	}
}
