/* Flame graphs, callers on top, to be zoomed and searched. */
/* exported flameView */
/* global el, fill, card, note, legend, button, searchBox, searchTest, percent, colour, setting, choose, link */
/* global remember, staleSettings, sum, cutWarning, tableCard */
/* global Explorer, readout, flameLayers, sampledTree, slowTree, eachNode, spellNs, spellShare, spellPlural */
"use strict";

const frameHeight = 20;
const narrowestFrame = 0.002; /* of the graph's width */
const mostFrames = 4000;

const layerTexts = {
	cpu: {
		label: "CPU",
		explanation: "A frame's width is the CPU time sampled in it and in what it calls.",
		table: "ei.functions",
	},
	blocked: {
		label: "Blocked",
		explanation: "A frame's width is the time that entries were blocked under it, by system call.",
		table: "rc.waits",
	},
	idle: {
		label: "Between entries",
		explanation: "A frame's width is the time that threads were blocked under it with no entry to serve.",
		table: "rc.waits",
	},
	slow: {
		label: "Slow against typical",
		explanation: "A frame's width is the time that one of its action's slowest 1% spends there, on average. " +
			"Its colour compares that with a median entry.",
		table: "tail.causes",
	},
};

const kindLabels = {
	application: "application",
	runtime: "libc and runtimes",
	kernel: "kernel",
	jit: "JIT code",
	script: "script",
	activity: "the runtime's own work",
	macro: "system call",
};

/*
 * The boxes for `zoomed`, its callers and its callees. Callees narrower than `narrowest` share one box, which has them
 * as `nodes`; once opened, it draws its first calls however narrow. Past mostFrames this gives up, and returns null.
 */
function layOut(zoomed, narrowest) {
	const boxes = [];

	for (let node = zoomed; node; node = node.parent)
		boxes.unshift({node, left: 0, width: 1, above: node !== zoomed});
	boxes.forEach((box, depth) => Object.assign(box, {depth, caller: boxes[depth - 1]}));

	for (let next = boxes.length - 1; next < boxes.length; next++) {
		const caller = boxes[next], depth = caller.depth + 1, callees = caller.node ? caller.node.children : [];
		const spared = caller.node === zoomed && zoomed.opened ? 1 / narrowestFrame / 2 : 0;
		const nodes = callees.filter((node, place) => !node.total ||
			(place >= spared && node.total < narrowest * zoomed.total));
		let left = caller.left;

		for (const node of callees.slice(0, callees.length - nodes.length)) {
			boxes.push({node, caller, depth, left, width: node.total / zoomed.total});
			left += node.total / zoomed.total;
		}
		if (sum(nodes, node => node.total) > 0)
			boxes.push({nodes, caller, depth, left, width: sum(nodes, node => node.total) / zoomed.total});
		if (boxes.length > mostFrames && narrowest < 0.25)
			return null;
	}
	return boxes;
}

function boxBeside(boxes, from, [dx, dy]) {
	const row = boxes.filter(box => box.depth === from.depth);

	if (dx)
		return row[row.indexOf(from) + dx];
	return dy < 0 ? from.caller : boxes.find(box => box.caller === from);
}

/* Sets `matches` and `holdsMatch` on every node, and returns the time under those that match, counted once. */
function markMatches(root, test) {
	for (const node of eachNode(root).reverse()) {
		node.matches = Boolean(test) && node !== root && test(node.name);
		node.holdsMatch = node.matches || node.children.some(child => child.holdsMatch);
		node.matched = node.matches ? node.total : sum(node.children, child => child.matched);
	}
	return root.matched;
}

/* A box of narrow calls opens as if it were their caller's only call. They are its callees from `first` on. */
function narrowNode(parent, first) {
	const nodes = parent.children.slice(first);

	return {
		name: spellPlural(nodes.length, "narrow call"), kind: "remark", parent, children: nodes, first, opened: true,
		own: 0, total: sum(nodes, narrow => narrow.total), beside: sum(nodes, narrow => narrow.beside),
	};
}

/* Its name, and which of its namesakes it is if it has any. A newline is in no name, as those are escaped. */
function stepTo(node) {
	const place = node.opened ? 0 : node.parent.children.filter(other => other.name === node.name).indexOf(node);

	return node.opened ? `\n${node.first}` : place > 0 ? `${node.name}\n${place}` : node.name;
}

/* The setting that zooms to a node: the steps from the root, between tabs. */
function zoomSetting(node) {
	const steps = [];

	for (; node.parent; node = node.parent)
		steps.unshift(stepTo(node));
	return steps.length ? steps.join("\t") : null;
}

function zoomedNode(root) {
	let node = root;

	for (const step of setting("zoom") === null ? [] : setting("zoom").split("\t")) {
		const [name, place = 0] = step.split("\n");

		node = name ? node.children.filter(child => child.name === name)[place] : narrowNode(node, Number(place));
		if (!node || !node.total) {
			staleSettings.set("zoom", setting("zoom").replace(/\t/g, " > "));
			return root;
		}
	}
	return node;
}

class FlameGraph {
	constructor(layer) {
		this.layer = layer;
		this.root = layer === "slow" ? slowTree() : sampledTree(layer);
		this.mark = this.root.estimated ? "~" : "";
		this.chart = el("div.flame");
		this.output = readout("Click a frame to zoom. Arrow keys move, Enter zooms, and Escape zooms out.");
		this.found = el("span.note", {id: "found", "aria-live": "polite"});
		this.zoomOut = button("Zoom out", () => this.zoom(this.root));
		this.explorer = new Explorer(this.chart, "Flame graph", this.output, {
			describe: box => this.describe(box),
			neighbour: boxBeside,
			activate: box => this.activate(box),
			reset: () => this.zoom(this.root),
		});
		this.draw(zoomedNode(this.root));
		this.search();
	}

	describe({node, nodes}) {
		if (nodes) {
			return [`${spellPlural(nodes.length, "call")} too narrow to draw`,
				this.mark + spellNs(sum(nodes, narrow => narrow.total))];
		}
		if (this.layer !== "slow") {
			const count = this.layer === "cpu" ? spellPlural(node.beside, "sample")
				: this.mark + spellPlural(node.beside, "wait");

			return [node.name + (node.inlined ? " (inlined)" : ""), node.module,
				`${this.mark}${spellNs(node.total)}, ${spellShare(node.total, this.root.total)} of all`,
				count,
				node.own > 0 && node.children.length > 0 && `${this.mark}${spellNs(node.own)} its own`];
		}
		return node === this.root ? [node.name] : [node.name, `~${spellNs(node.total)} in a slow entry`,
			`~${spellNs(Math.max(0, node.beside))} in a median one`];
	}

	colourOf(node) {
		if (!node || this.layer !== "slow" || node === this.root)
			return colour(node ? node.kind : "program");

		const typical = Math.max(0, node.beside), change = (node.total - typical) / Math.max(node.total, typical);
		return colour(change > 0 ? "slower" : "faster", Math.abs(change), "remark");
	}

	draw(zoomed) {
		let narrowest = narrowestFrame;

		while (!(this.boxes = layOut(zoomed, narrowest)))
			narrowest *= 1.5;
		this.explorer.clear();
		this.zoomOut.disabled = zoomed === this.root;
		this.chart.style.height = frameHeight * (this.boxes[this.boxes.length - 1].depth + 1) + "px";
		fill(this.chart, this.boxes.map(box => {
			const style = {top: frameHeight * box.depth + "px", left: percent(box.left), width: percent(box.width),
				"--fill": this.colourOf(box.node)};

			box.element = el("div.frame", {style}, box.node && box.width > 0.015 && box.node.name);
			box.element.classList.toggle("narrow", !box.node);
			box.element.classList.toggle("above", Boolean(box.above));
			box.element.classList.toggle("inlined", Boolean(box.node && box.node.inlined));
			return this.explorer.add(box);
		}));
		this.showMatches();
	}

	zoom(node) {
		remember({zoom: zoomSetting(node)});
		this.draw(node);
		this.explorer.moveTo(this.boxes.find(box => box.node === node));
	}

	activate({node, nodes, caller}) {
		this.zoom(node || narrowNode(caller.node, caller.node.children.length - nodes.length));
	}

	search() {
		const test = searchTest("search"), matched = markMatches(this.root, test);

		this.found.textContent = !test ? "" : matched ? `${spellShare(matched, this.root.total)} matches` : "No match";
		this.showMatches();
	}

	showMatches() {
		for (const {element, node, nodes} of this.boxes)
			element.classList.toggle("match", node ? Boolean(node.matches) : nodes.some(narrow => narrow.holdsMatch));
	}

	legend() {
		const kinds = new Set(eachNode(this.root).map(node => node.kind));

		if (this.layer === "slow")
			return legend({slower: "longer when slow", remark: "the same", faster: "shorter when slow"});
		return legend(Object.fromEntries(Object.entries(kindLabels).filter(([kind]) => kinds.has(kind))));
	}
}

function flameView() {
	const available = flameLayers(), layers = Object.keys(layerTexts).filter(name => available.has(name));
	const layer = choose("layer", layers) || layers[0], graph = new FlameGraph(layer);
	const choices = layers.map(name => button(layerTexts[name].label,
		() => location.hash = link({view: "flame", layer: name, search: setting("search")}),
		{id: "layer-" + name, "aria-pressed": String(name === layer)}));

	if (!(graph.root.total > 0))
		return card("Flame graph", choices, note("The tape has no such time for the chosen action."));
	return [
		card("Flame graph", choices,
			el("div.bar-of-tools", {}, searchBox("Search functions", "search", () => graph.search()),
				graph.zoomOut, graph.found, el("span.spacer"), graph.legend()),
			note(layerTexts[layer].explanation), layer === "slow" && cutWarning("tail.causes", "tail.stacks"),
			graph.chart, graph.output),
		(setting("action") === null || layer === "slow") && tableCard(layerTexts[layer].table),
	];
}
