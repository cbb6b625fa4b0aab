// Colours, and the flame graph on a canvas that is only as large as the window.

const ROW_HEIGHT = 19, NARROWEST = 0.6, MOST_SCOPES = 8, FONT = "12px system-ui, sans-serif";

const theme = {
	read() {
		const style = getComputedStyle(document.documentElement);
		for (const name of ["page", "panel", "line", "text", "quiet", "accent", "match", "frame-text",
			"lightness", "unchanged-lightness", "saturation"])
			this[name] = style.getPropertyValue("--" + name).trim();
	},

	kindColor(kind, name = null) {
		let hash = name === null ? kind.hues >> 1 : 0;
		for (let i = 0; name && i < name.length; i++)
			hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
		const lightness = +this.lightness + (kind === INLINED || kind === THREAD ? 4 : 0);
		return `hsl(${kind.hue + hash % kind.hues} ${kind.saturation * this.saturation}% ${lightness}%)`;
	},

	changeColor(change) {
		const size = Math.abs(change), calm = +this["unchanged-lightness"];
		return `hsl(${change > 0 ? data.hueMore : data.hueLess} ` +
			`${95 * this.saturation * Math.min(1, 2 * size)}% ${calm + (60 - calm) * size}%)`;
	},
};

// Clears a canvas and gives its context, which then counts in CSS pixels.
function freshContext(canvas) {
	const scale = devicePixelRatio, context = canvas.getContext("2d");
	const width = Math.round(canvas.clientWidth * scale), height = Math.round(canvas.clientHeight * scale);
	if (canvas.width !== width || canvas.height !== height)
		Object.assign(canvas, {width, height});
	context.setTransform(scale, 0, 0, scale, 0, 0);
	context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
	context.textBaseline = "middle";
	return context;
}

// A qualified name says the most at its end. These are ever shorter ways to write it: without what
// is in brackets, and then without its scopes, one by one.
function shortNames(name) {
	if (!name.includes("::"))
		return [name];
	const operator = /\boperator\b(\(\)| \w+|[^(\s]*)/y;
	let bare = "";
	for (let at = 0, depth = 0; at < name.length; at++) {
		operator.lastIndex = at;
		const last = !depth && operator.exec(name);
		if (last) {
			bare += last[0];
			break;
		}
		if ("<(".includes(name[at]))
			depth++;
		else if (depth && ">)".includes(name[at]) && name[at - 1] !== "-")
			depth--;
		else if (!depth)
			bare += name[at];
	}
	const scopes = bare.split("::").filter(Boolean).slice(-MOST_SCOPES);
	return [name, ...scopes.map((_, first) => scopes.slice(first).join("::"))];
}

class Graph {
	constructor(scroller, spacer, canvas) {
		Object.assign(this, {scroller, spacer, canvas});
		this.rows = [];
	}

	// Rows of boxes, down to a little past the window. A box without a frame stands for those
	// that are too narrow to draw, so that they do not look like their parent's own time.
	layOut(zoomed, lastRow) {
		const width = this.canvas.clientWidth, scale = width / zoomed.weight;
		this.rows = zoomed.weight ? zoomed.path().map(frame => [{frame, x: 0, width}]) : [];
		while (this.rows.length && this.rows.length <= lastRow) {
			const row = [];
			for (const parent of this.rows.at(-1)) {
				let x = parent.x, rest = 0;
				for (const frame of parent.frame?.children ?? []) {
					const size = frame.weight * scale;
					if (size < NARROWEST) {
						rest += size;
					} else {
						row.push({frame, x, width: size});
						x += size;
					}
				}
				if (rest >= NARROWEST)
					row.push({frame: null, x, width: rest});
			}
			if (!row.length)
				break;
			this.rows.push(row);
		}
	}

	draw(zoomed, hovered, searching) {
		const height = this.scroller.clientHeight;
		this.canvas.style.height = height + "px";
		this.layOut(zoomed, (this.scroller.scrollTop + 2 * height) / ROW_HEIGHT);
		this.spacer.style.height = Math.max(height, this.rows.length * ROW_HEIGHT) + "px";
		const context = freshContext(this.canvas), top = this.scroller.scrollTop;
		const end = Math.min(this.rows.length, (top + height) / ROW_HEIGHT);
		context.font = FONT;
		for (let depth = Math.floor(top / ROW_HEIGHT); depth < end; depth++) {
			for (const box of this.rows[depth]) {
				const pale = searching ? !box.frame?.func.matches : depth < zoomed.depth;
				this.drawBox(context, box, depth * ROW_HEIGHT - top, pale, hovered);
			}
		}
	}

	drawBox(context, {frame, x, width}, y, pale, hovered) {
		const height = ROW_HEIGHT - 1, inner = width > 3 ? width - 1 : width;
		context.globalAlpha = pale ? 0.35 : 1;
		context.fillStyle = !frame ? theme.line
			: frame.func.matches ? theme.match
			: frame.color ??= comparing ? theme.changeColor(frame.change())
			: theme.kindColor(frame.func.kind, frame.func.name);
		if (width > 8) {
			context.beginPath();
			context.roundRect(x, y, inner, height, 2.5);
			context.fill();
		} else {
			context.fillRect(x, y, inner, height);
		}
		context.globalAlpha = 1;
		if (frame && frame === hovered) {
			context.strokeStyle = theme.text;
			context.strokeRect(x + 0.5, y + 0.5, Math.max(inner - 1, 1), height - 1);
		}
		if (frame && width > 30) {
			context.fillStyle = pale ? theme.text : theme["frame-text"];
			context.fillText(this.label(context, frame, width - 9), x + 4, y + height / 2 + 1);
		}
	}

	// The name, shortened and then cut to fit.
	label(context, frame, room) {
		if (frame.labelRoom === room)
			return frame.label;
		let text, width;
		for (const name of frame.func.shortNames ??= shortNames(frame.func.name)) {
			text = name.slice(0, room);
			width = context.measureText(text).width;
			if (width <= room)
				break;
		}
		for (let length = text.length; width > room && length; width = context.measureText(text).width) {
			length = Math.min(length - 1, Math.floor(length * room / width));
			text = text.slice(0, length) + "…";
		}
		frame.labelRoom = room;
		return frame.label = text;
	}

	frameAt({clientX, clientY}) {
		const bounds = this.canvas.getBoundingClientRect(), x = clientX - bounds.left;
		const row = this.rows[Math.floor((clientY - bounds.top + this.scroller.scrollTop) / ROW_HEIGHT)];
		return row?.find(box => x >= box.x && x < box.x + box.width)?.frame ?? null;
	}
}
