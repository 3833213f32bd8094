/* Sets up the masthead, and draws the view that the address names. */
/* global el, fill, report, setting, link, rowsOf, allActions, spellCell, hideTip, flameLayers */
/* global findingsView, flameView, latencyView, tracesView, resourcesView, codeView, pagesView, tablesView */
"use strict";

const views = [
	{name: "findings", label: "Findings", draw: findingsView, present: rowsOf("run").length},
	{name: "flame", label: "Flame graph", draw: flameView, present: flameLayers().size},
	{name: "latency", label: "Latency", draw: latencyView, present: report.latency.groups.length},
	{name: "traces", label: "Traces", draw: tracesView, present: rowsOf("ea.entries").length},
	{name: "resources", label: "Resources", draw: resourcesView, present: rowsOf("rc.detail").length},
	{name: "code", label: "Code", draw: codeView, present: rowsOf("ei.functions").length},
	{name: "pages", label: "Pages", draw: pagesView, present: rowsOf("pr.pages").length},
	{name: "tables", label: "Tables", draw: tablesView, present: true},
].filter(view => view.present);

function byId(id) {
	return document.getElementById(id);
}

/* Redraws, and keeps the focus, the searches and the lists' places where the new view has the same controls. */
function drawView() {
	const view = views.find(candidate => candidate.name === setting("view")) || views[0];
	const focused = document.activeElement.id, searches = [...document.querySelectorAll("input")];
	const places = [...document.querySelectorAll(".choices")].map(list => [list.id, list.scrollTop]);

	hideTip();
	byId("action").value = setting("action") || "";
	fill(byId("views"), views.map(({name, label}) =>
		el("a", {id: "view-" + name, href: link({view: name}), "aria-current": name === view.name && "page"}, label)));
	fill(byId("view"), view.draw());
	for (const {id, value} of searches.filter(search => search.value && byId(search.id))) {
		byId(id).value = value;
		byId(id).dispatchEvent(new Event("input"));
	}
	for (const [id, place] of places.filter(([kept]) => byId(kept)))
		byId(id).scrollTop = place;
	if (byId(focused))
		byId(focused).focus({preventScroll: true});
}

function setUpActions() {
	const actions = allActions();

	byId("filter").hidden = !actions.length;
	fill(byId("action"), el("option", {value: ""}, "All actions"), actions.map(value => el("option", {value}, value)));
	byId("action").onchange = ({target}) => location.hash = link({
		...Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
		action: target.value || null,
	});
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
byId("footer").textContent = `txreport ${report.version}. A ~ marks an estimate, and – what is unknown. ` +
	`Keys: 1 to ${views.length} choose a view, and / searches it.`;
setUpActions();
setUpTheme();
addEventListener("keydown", takeShortcut);
addEventListener("hashchange", drawView);
drawView();
