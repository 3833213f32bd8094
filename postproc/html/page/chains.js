/* Chains of causes in words, in which each function is a link to where it runs or waits. */
/* exported withActors, linkedWords, chainSteps, chainLines */
/* global el, report, link, rowsOf, functionLink */
"use strict";

let flamePlaces = null;

/* For each function's name, the flame graphs that have it: a set of "layer action". */
function placesOfFunctions() {
	const places = new Map(), roots = [];

	for (const [first, second] of report.flames.nodes) {
		roots.push(typeof first === "string" ? `${first} ${second}` : roots[first]);
		if (typeof first === "string")
			continue;

		const [name] = report.flames.names[second];
		places.set(name, (places.get(name) || new Set()).add(roots[roots.length - 1]));
	}
	return places;
}

/* Its code if it was running, and otherwise the graph of its waits; false if the page has neither. */
function stepLink(step) {
	const sampled = step.state === "cpu" && rowsOf("code.functions").find(row =>
		row.samples && row.action === step.actor && row.function === step.function && row.module === step.module);

	if (sampled)
		return functionLink(sampled, {action: step.actor});
	flamePlaces = flamePlaces || placesOfFunctions();

	const places = [...flamePlaces.get(step.function) || []];
	const layer = (step.what === "cpu" ? ["cpu"] : ["blocked", "idle", "cpu"]).find(name =>
		places.some(place => place.startsWith(name + " ")));
	return Boolean(layer) && link({view: "flame", layer, search: step.function,
		action: places.includes(`${layer} ${step.actor}`) ? step.actor : null});
}

/* Gives each step its `actor`: the action that took it, which is the one that the steps above it led to. */
function withActors(steps) {
	const actors = [];

	for (const step of steps) {
		step.actor = step.depth ? actors[step.depth - 1] : step.action;
		actors[step.depth] = step.other_action || (step.other_program ? null : step.actor);
	}
	return steps;
}

/* The steps of the chains of a row's action. */
function chainSteps(row) {
	return withActors(rowsOf("tail.chains").filter(step => ["kind", "program", "action"].every(
		key => step[key] === row[key])));
}

/* The text, with a link for each of the steps' functions that it names. */
function linkedWords(text, steps) {
	const named = new Map(steps.filter(step => step.function).reverse().map(step => [step.function, step]));
	const escaped = [...named.keys()].sort((a, b) => b.length - a.length)
		.map(name => name.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
	const names = new RegExp(`(?<=\\b(?:in|from|of|under|at) )(${escaped.join("|")})(?![\\w/])`);

	return !named.size ? text : text.split(names).map((part, place) => {
		const href = place % 2 && stepLink(named.get(part));

		return href ? el("a.mono", {href}, part) : part;
	});
}

/* Lines that are indented by spaces, as the text report has them. */
function chainLines(text, steps) {
	return el("div.chain", {}, text.split("\\n").filter(Boolean).map(line =>
		el("p", {style: {"--indent": line.search(/\S/) + "ch"}}, linkedWords(line.trim(), steps))));
}
