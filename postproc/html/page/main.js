/* Sets up the masthead, and draws the view that the address names. */
/* global el, fill, warning, report, choose, link, amended, staleSettings, followAddress, rowsOf, allActions */
/* global spellCell, hideTip, flameLayers, requestsView */
/* global findingsView, flameView, latencyView, tracesView, resourcesView, codeView, pagesView, tablesView */
"use strict";

const views = [
	{name: "findings", label: "Findings", draw: findingsView, present: rowsOf("run").length},
	{name: "flame", label: "Flame graph", draw: flameView, present: flameLayers().size},
	{name: "latency", label: "Latency", draw: latencyView, present: report.latency.groups.length},
	{name: "requests", label: "Requests", draw: requestsView, present: rowsOf("requests").length},
	{name: "traces", label: "Traces", draw: tracesView, present: rowsOf("ea.entries").length},
	{name: "resources", label: "Resources", draw: resourcesView, present: rowsOf("rc.detail").length},
	{name: "code", label: "Code", draw: codeView, present: rowsOf("code.functions").length},
	{name: "pages", label: "Pages", draw: pagesView, present: rowsOf("pr.pages").length},
	{name: "tables", label: "Tables", draw: tablesView, present: true},
].filter(view => view.present);

function byId(id) {
	return document.getElementById(id);
}

function staleWarning() {
	const names = [...staleSettings].map(([name, value]) => `${name} “${value}”`);

	return names.length && warning(`The address asks for what this report does not have: ${names.join(", ")}. `,
		"It may be from another report. ", el("a", {href: amended({})}, "Drop that from the address."));
}

/* Redraws, and keeps the focus and the lists' places where the new view has the same controls. */
function drawView() {
	const view = choose("view", views, candidate => candidate.name) || views[0];
	const focused = document.activeElement.id;
	const places = new Map([...document.querySelectorAll(".choices")].map(list => [list.id, list.scrollTop]));

	hideTip();
	byId("action").value = choose("action", allActions()) || "";
	fill(byId("views"), views.map(({name, label}) =>
		el("a", {id: "view-" + name, href: link({view: name}), "aria-current": name === view.name && "page"}, label)));

	const content = view.draw();
	fill(byId("view"), report.faults.map(fault => warning(fault)), staleWarning(), content);
	for (const list of document.querySelectorAll(".choices")) {
		const chosen = list.querySelector("[aria-pressed=true]"), kept = places.get(list.id) || 0;
		const hidden = chosen && (chosen.offsetTop < kept || chosen.offsetTop > kept + list.clientHeight - 20);

		list.scrollTop = hidden ? chosen.offsetTop : kept;
	}
	if (byId(focused))
		byId(focused).focus({preventScroll: true});
}

function setUpActions() {
	const actions = allActions();

	byId("filter").hidden = !actions.length;
	fill(byId("action"), el("option", {value: ""}, "All actions"), actions.map(value => el("option", {value}, value)));
	byId("action").onchange = ({target}) => location.hash = amended({action: target.value || null, zoom: null});
}

function setUpTheme() {
	const preference = matchMedia("(prefers-color-scheme: dark)"), settings = document.documentElement.dataset;

	preference.onchange = () => settings.theme = preference.matches ? "dark" : "light";
	preference.onchange();
	byId("theme").onclick = () => settings.theme = settings.theme === "dark" ? "light" : "dark";
}

function takeShortcut(event) {
	const view = views[Number(event.key) - 1], search = document.querySelector("input[type=search]");

	if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input, select"))
		return;
	if (view) {
		location.hash = link({view: view.name});
	} else if (event.key === "/" && search) {
		search.focus();
		event.preventDefault();
	}
}

function describeSubject() {
	const busiest = ["ei.programs", "rc.actions", "ma.programs", "ea.entries", "pr.processes"].flatMap(rowsOf);
	const programs = [...new Set(busiest.map(row => row.program).filter(Boolean))];
	const others = programs.length > 3 ? ` and ${programs.length - 3} more` : "";
	const narrowing = rowsOf("run").slice(0, 1).flatMap(run => [run.report_selection,
		run.from_seconds && `from ${run.spell("from_seconds")} s`,
		run.to_seconds && `to ${run.spell("to_seconds")} s`]);

	return [programs.slice(0, 3).join(", ") + others, ...narrowing, report.hosts, spellCell(...report.date)]
		.filter(Boolean).join(" · ");
}

byId("subject").textContent = describeSubject();
document.title = "txprof: " + describeSubject();
byId("footer").textContent = `txreport ${report.version}. A ~ marks an estimate, >= a lower bound, and – what ` +
	`is unknown. Times of day are in UTC. Keys: 1 to ${views.length} choose a view, and / searches it.`;
setUpActions();
setUpTheme();
addEventListener("keydown", takeShortcut);
followAddress(drawView);
