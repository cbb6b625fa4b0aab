// Frames: the nodes of the trees, merged by function. A frame finds its children when they are
// first drawn, so the work follows what is on the screen and not the size of the profile.

// What one tree gives to a frame. Top down, a node weighs its total. Inverted, it weighs the
// samples of the leaf that it was reached from.
class Part {
	constructor() {
		this.nodes = [];
		this.leaves = [];
		this.period = this.samples = 0;
	}
}

class Frame {
	constructor(view, parent, func) {
		this.view = view;
		this.parent = parent;
		this.func = func;
		this.depth = parent ? parent.depth + 1 : 0;
		this.parts = view.trees.map(() => new Part());
		this.knownChildren = null;
	}

	static root(trees, inverted, widthSide) {
		const root = new Frame({trees, inverted, widthSide}, null, ALL);
		trees.forEach((tree, side) => Object.assign(root.parts[side],
			{nodes: [0], period: tree.period[0], samples: tree.samples[0]}));
		return root;
	}

	get weight() {
		return this.parts[this.view.widthSide].period;
	}

	share(side) {
		return this.parts[side].period / (this.view.trees[side].period[0] || 1);
	}

	// Heaviest first.
	get children() {
		if (this.knownChildren)
			return this.knownChildren;
		const found = new Map();
		this.view.trees.forEach((tree, side) => {
			let func = null, part = null;
			const partOf = node => {
				if (func !== tree.func(node)) {
					func = tree.func(node);
					if (!found.has(func))
						found.set(func, new Frame(this.view, this, func));
					part = found.get(func).parts[side];
				}
				part.nodes.push(node);
				return part;
			};
			if (this.view.inverted)
				this.addCallers(tree, this.parts[side], partOf);
			else
				this.addCallees(tree, this.parts[side], partOf);
		});
		return this.knownChildren = [...found.values()].filter(child => child.weight)
			.sort((a, b) => b.weight - a.weight || (a.func.name < b.func.name ? -1 : 1));
	}

	addCallees(tree, {nodes}, partOf) {
		for (const node of nodes) {
			for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child]) {
				if (!tree.samples[child])
					continue;
				const part = partOf(child);
				part.period += tree.period[child];
				part.samples += tree.samples[child];
			}
		}
	}

	addCallers(tree, {nodes, leaves}, partOf) {
		const add = (node, leaf) => {
			const part = partOf(node);
			part.leaves.push(leaf);
			part.period += tree.selfPeriod[leaf];
			part.samples += tree.selfSamples[leaf];
		};
		if (this.parent) {
			nodes.forEach((node, i) => tree.parent[node] && add(tree.parent[node], leaves[i]));
			return;
		}
		for (let leaf = 1; leaf < tree.count; leaf++) {
			if (tree.selfSamples[leaf])
				add(leaf, leaf);
		}
	}

	// The samples taken in the function itself, top down.
	self(side) {
		const tree = this.view.trees[side], sum = new Part();
		for (const node of this.parts[side].nodes) {
			sum.period += tree.selfPeriod[node];
			sum.samples += tree.selfSamples[node];
		}
		return sum;
	}

	// Where in the function its samples were taken or its calls made, heaviest first.
	lines() {
		const side = this.view.widthSide, tree = this.view.trees[side], periods = new Map();
		const {nodes, leaves} = this.parts[side];
		nodes.forEach((node, i) => {
			const site = sites[tree.site[node]];
			const period = this.view.inverted ? tree.selfPeriod[leaves[i]] : tree.period[node];
			if (node && site.path)
				periods.set(site, (periods.get(site) ?? 0) + period);
		});
		return [...periods].sort((a, b) => b[1] - a[1])
			.map(([site, period]) => ({...site, share: period / tree.period[0]}));
	}

	// From -1 for gone to 1 for new. A few samples give little either way.
	change() {
		const now = this.share(NEW), before = this.share(OLD);
		const fewest = Math.min(...this.view.trees.map(tree => tree.samples[0]));
		return (now - before) / (Math.max(now, before) + data.faintSamples / (fewest || 1));
	}

	// The frames from the root to this one.
	path() {
		const frames = [];
		for (let frame = this; frame; frame = frame.parent)
			frames.push(frame);
		return frames.reverse();
	}

	// For a root: the frame that has the same path as one of another root, or as much of it as exists.
	follow(other) {
		let frame = this;
		for (const step of other.path().slice(1)) {
			const next = frame.children.find(child => child.func === step.func);
			if (!next)
				break;
			frame = next;
		}
		return frame;
	}
}
