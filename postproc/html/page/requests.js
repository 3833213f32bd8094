/* One request: how its time divides, and a waterfall of what it waited for. */
/* exported requestsView, requestLink */
/* global el, card, note, warning, legend, button, inBatches, setting, choose, link, rowsOf, chosenRows */
/* global stateLabels, stateParts, stackedBar, spellClock, spellNs */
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

function requestCard(request) {
	const parts = stateParts(request).filter(part => part.weight > 0);

	return card(`${request.spell("action")} took ${request.spell("elapsed_ns")}`, legend(stateLabels),
		note(`Request ${request.entry} to ${request.spell("program")}, at ${spellClock(request.seconds)} ` +
			`(${request.seconds.toFixed(3)} s into the run)${request.status ? `, status ${request.status}` : ""}.`),
		request.statement && el("p.mono.sentence", {}, request.statement),
		request.marks && warning(`This request is ${request.marks}.`),
		stackedBar(parts, "Elapsed time"),
		el("p", {}, parts.map(part => `${spellNs(part.weight)} ${part.words}`).join(", ") + "."));
}

function requestsView() {
	const requests = [...chosenRows("requests")].sort((a, b) => b.elapsed_ns - a.elapsed_ns);
	const chosen = choose("request", requests, requestKey) || requests[0];

	if (!chosen)
		return card("Requests", null, note("No request of the chosen action is on this page."));

	const list = el("div.choices", {id: "requests"});
	const more = inBatches(list, requests, requests.indexOf(chosen) + 100, request => button(
		[el("span.clip", {}, request.spell("action")), el("span.muted.number", {}, request.spell("elapsed_ns"))],
		() => location.hash = requestLink(request),
		{id: "request-" + requestKey(request), title: `${request.program}, at ${spellClock(request.seconds)}`,
			"aria-pressed": String(request === chosen)}));
	return el("div.split", {}, card("Slow requests", null, list, more), requestCard(chosen));
}
