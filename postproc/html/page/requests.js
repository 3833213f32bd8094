/* One request: how its time divides, and a waterfall of what it waited for. */
/* exported requestsView, requestLink */
/* global el, card, note, legend, button, inBatches, setting, choose, link, rowsOf, chosenRows */
/* global stateLabels, stateParts, stackedBar, spellClock, spellNs, GanttChart, withActors, linkedWords */
/* global programOf */
"use strict";

function requestKey(row) {
	return `${row.run}-${row.entry}`;
}

let requestsByKey = null;

/* The address that opens the request of a row with a run and an entry; false if it is not on the page. */
function requestLink(row) {
	requestsByKey = requestsByKey || new Map(rowsOf("requests").map(request => [requestKey(request), request]));

	const request = requestsByKey.get(requestKey(row));
	return Boolean(request) &&
		link({view: "requests", request: requestKey(row), ...request.action !== setting("action") && {action: null}});
}

/* A step with no time of its own lies somewhere within the step above it, as does one that stands for several. */
function stepSpans(steps) {
	const above = [];

	return steps.map(step => {
		const {start, length} = step.start_ns === null ? above[step.depth - 1]
			: {start: step.start_ns, length: step.end_ns - step.start_ns};

		return above[step.depth] = {step, start, length, spread: step.elapsed_ns < 0.9 * length,
			figure: step.spell("elapsed_ns")};
	});
}

function drawRequestStep({step}) {
	const href = step.other_entry && requestLink({run: step.run, entry: step.other_entry});

	return {depth: step.depth - 1, fill: step.state, label: [linkedWords(step.words, [step]),
		step.count && el("span.muted", {}, ` × ${step.spell("count")}`),
		href && el("a.note", {href}, " open")]};
}

function describeRequestStep({step, start, spread}) {
	return [step.words, `${step.spell("elapsed_ns")}, ${step.spell("percent")} of the request`,
		spread ? "spread over its bar" : `at ${spellNs(start)}`, step.other_entry && `request ${step.other_entry}`];
}

function waterfall(request) {
	const steps = withActors(rowsOf("requests.steps").filter(step => requestKey(step) === requestKey(request)));

	if (!steps.length) {
		return note("This page has only its summary. For its steps: ",
			el("span.mono", {}, `txreport TAPE --request ${request.entry}`));
	}

	const gantt = new GanttChart(request, stepSpans(steps).slice(1),
		{draw: drawRequestStep, describe: describeRequestStep});
	return [
		el("div.bar-of-tools", {}, note("Each step is a part of the one above it. A hatched one took only some of " +
			"the time that its bar covers."), el("span.spacer"), gantt.zoomOut),
		el("div.waterfall", {}, gantt.elements(request.spell("action"), request.spell("elapsed_ns"))),
		request.only_summary && note("Only its summary was kept: the tape has no wait, call or sample of its own."),
	];
}

function requestCard(request) {
	const parts = stateParts(request).filter(part => part.weight > 0);
	const parent = request.parent && requestLink({run: request.parent_run, entry: request.parent});

	return card(`${request.spell("action")} took ${request.spell("elapsed_ns")}`, legend(stateLabels),
		note(`Request ${request.entry} to ${request.spell("program")}, pid ${request.spell("pid")}, at ` +
			`${spellClock(request.seconds)} (${request.seconds.toFixed(3)} s into the run)` +
			`${request.status ? `, status ${request.status}` : ""}. `,
		request.parent && ["It was sent by ",
			el(parent ? "a" : "span", {href: parent}, `request ${request.parent}`), "."]),
		request.statement && el("p.mono.sentence", {}, request.statement),
		request.marks && note(`Its marks: ${request.marks}.`),
		el("p", {}, parts.map(part => `${spellNs(part.weight)} ${part.words}`).join(", ") + "."),
		stackedBar(parts, "Elapsed time"), waterfall(request));
}

function requestsView() {
	const requests = [...chosenRows("requests")].sort((a, b) => b.elapsed_ns - a.elapsed_ns);
	const chosen = choose("request", requests, requestKey) || requests[0];

	if (!chosen)
		return card("Requests", null, note("No request of the chosen action is on this page."));

	const list = el("div.choices", {id: "requests"});
	const more = inBatches(list, requests, requests.indexOf(chosen) + 100, request => button(
		[el("span.clip", {}, request.spell("action"), el("span.note", {}, " " + programOf(request))),
			el("span.muted.number", {}, request.spell("elapsed_ns"))],
		() => location.hash = requestLink(request),
		{id: "request-" + requestKey(request), title: `${request.program}, at ${spellClock(request.seconds)}`,
			"aria-pressed": String(request === chosen)}));
	return el("div.split", {}, card("Slow requests", null, list, more), requestCard(chosen));
}
