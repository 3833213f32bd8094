/* Builds the call trees that the flame graphs draw. */
/* exported flameLayers, sampledTree, slowTree, eachNode */
/* global report, setting, rowsOf, chosenRows, nameOfEntries, stateLabels */
"use strict";

/* `own` and `total` are nanoseconds. `beside` counts samples or waits, or in slowTree a median entry's nanoseconds. */
function newNode(parent, name, kind = null, module = null, inlined = false) {
	return {parent, name, kind, module, inlined, own: 0, total: 0, beside: 0, children: [], byKey: null};
}

function childOf(parent, key, ...description) {
	parent.byKey = parent.byKey || new Map();
	if (!parent.byKey.has(key)) {
		parent.byKey.set(key, newNode(parent, ...description));
		parent.children.push(parent.byKey.get(key));
	}
	return parent.byKey.get(key);
}

/* The nodes under `root`, callers first. Trees can be deeper than the script's own stack, so nothing recurses. */
function eachNode(root) {
	const nodes = [root];

	for (const node of nodes)
		node.children.forEach(child => nodes.push(child));
	return nodes;
}

function addUp(root) {
	for (const node of eachNode(root).reverse()) {
		node.total += node.own;
		node.children.sort((a, b) => b.total - a.total);
		if (node.parent) {
			node.parent.total += node.total;
			node.parent.beside += node.beside;
		}
	}
	return root;
}

/* The layers that the report has: "cpu", "blocked", "idle" and "slow". */
function flameLayers() {
	const layers = new Set(report.flames.nodes.map(([first]) => first).filter(first => typeof first === "string"));

	return rowsOf("tail.causes").length ? layers.add("slow") : layers;
}

/* Merges the layer's trees, or takes the chosen action's. ../flames.c says how they are written. */
function sampledTree(layer) {
	const action = setting("action"), root = newNode(null, action === null ? "all" : action, "program"), merged = [];

	for (const written of report.flames.nodes) {
		if (typeof written[0] === "string") {
			const [itsLayer, itsAction, estimated] = written;
			const wanted = itsLayer === layer && (action === null || itsAction === action);

			root.estimated = root.estimated || (wanted && estimated);
			merged.push(wanted ? root : null);
		} else {
			const [caller, name, ns, count] = written;
			const node = merged[caller] && childOf(merged[caller], name, ...report.flames.names[name]);

			if (node) {
				node.own += ns;
				node.beside += count;
			}
			merged.push(node);
		}
	}
	return addUp(root);
}

/* An average slow entry of each action, by state, cause and stack. */
function slowTree() {
	const root = newNode(null, "the slowest 1%", "program");
	const descend = (node, names) => names.reduce((parent, name) => childOf(parent, name, name), node);
	const actionOf = row => childOf(root, JSON.stringify([row.kind, row.program, row.action]), nameOfEntries(row));
	const stateOf = row => descend(actionOf(row), [stateLabels[row.state]]);
	const charge = (node, row, sign) => {
		node.own += sign * row.slow_ns;
		node.beside += sign * row.typical_ns;
	};

	/* A cause's time goes to its state, and then down to its stacks, so that stacks cut from the page still count. */
	for (const row of chosenRows("tail.causes"))
		charge(descend(stateOf(row), row.stack || row.cause === stateLabels[row.state] ? [] : [row.cause]), row, 1);
	for (const row of chosenRows("tail.stacks")) {
		charge(stateOf(row), row, -1);
		charge(descend(stateOf(row), row.stack.split(";").concat(row.macro || [])), row, 1);
	}
	root.estimated = true;
	return addUp(root);
}
