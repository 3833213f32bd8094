/* What an average entry uses, as a Kiviat chart for each action. */
/* exported resourcesView */
/* global el, svg, card, note, inBatches, rowsOf, mainCohorts, groupBy, largest, nameOfEntries, cutWarning, tableCard */
/* global spellBytes */
"use strict";

const kiviatAxes = [
	{metric: "cpu_ns", label: "CPU"},
	{metric: "blocked_ns", label: "blocked"},
	{metric: "macros", label: "macros"},
	{metric: "finds", label: "finds"},
	{metric: "files", label: "files"},
	{metric: "small_frames", label: "frames"},
	{metric: "bytes_written", label: "written", bytes: true},
	{metric: "bytes_read", label: "read", bytes: true},
];
const kiviatRadius = 80;

function kiviatPoint(axis, reach) {
	const angle = 2 * Math.PI * axis / kiviatAxes.length;

	return [Math.sin(angle), -Math.cos(angle)].map(part => Math.round(10 * part * reach * kiviatRadius) / 10);
}

function kiviatLabel(axis, label, value) {
	const [x, y] = kiviatPoint(axis, 1.12), anchor = x === 0 ? "middle" : x > 0 ? "start" : "end";

	return svg("text", {x, y: 1.12 * y - 2, "text-anchor": anchor}, label, svg("tspan.value", {x, dy: 12}, value));
}

/* `rows` has the row of rc.detail for each axis, or undefined, and `limits` the value at each axis's end. */
function kiviatChart(name, rows, limits) {
	const points = rows.map((row, axis) => kiviatPoint(axis, row && limits[axis] ? row.avg / limits[axis] : 0));
	const values = rows.map((row, axis) =>
		!row ? "–" : kiviatAxes[axis].bytes ? spellBytes(row.avg) : row.spell("avg"));
	const label = `${name}: ` + kiviatAxes.map((axis, place) => `${axis.label} ${values[place]}`).join(", ");

	return svg("svg.kiviat", {viewBox: "-160 -118 320 238", role: "img", "aria-label": label},
		[0.25, 0.5, 0.75, 1].map(reach =>
			svg("polygon.web", {points: kiviatAxes.map((_, axis) => kiviatPoint(axis, reach)).join(" ")})),
		kiviatAxes.map((_, axis) => svg("polyline.web", {points: `0,0 ${kiviatPoint(axis, 1)}`})),
		svg("polygon.shape", {points: points.join(" ")}),
		points.map(([cx, cy]) => svg("circle", {cx, cy, r: 2.5})),
		kiviatAxes.map((axis, place) => kiviatLabel(place, axis.label, values[place])));
}

function kiviatCard(kind, cohorts) {
	const keyOf = row => JSON.stringify([row.cgroup, row.program, row.action]);
	const details = rowsOf("rc.detail").filter(row => row.kind === kind), byCohort = groupBy(details, keyOf);
	const limits = kiviatAxes.map(({metric}) => largest(details.filter(row => row.metric === metric), row => row.avg));
	const multiples = el("div.multiples");
	const more = inBatches(multiples, cohorts, 12, cohort => {
		const name = nameOfEntries(cohort), own = byCohort.get(keyOf(cohort)) || [];

		return el("figure", {},
			el("h3.clip", {title: name}, name, el("span.note", {},
				" " + [cohort.action && cohort.program, "× " + cohort.spell("entries"), cohort.marks].filter(Boolean)
					.join(" "))),
			kiviatChart(name, kiviatAxes.map(({metric}) => own.find(row => row.metric === metric)), limits));
	});

	return card(`What an average ${kind} entry uses`, null,
		note(`Each axis runs from 0 to the largest average among ${kind} entries. Macros are system calls, finds and ` +
			"files are reads and writes of files, and frames are pages faulted in."),
		multiples, el("div", {hidden: more.hidden}, more));
}

function resourcesView() {
	const cohorts = mainCohorts();

	return [
		[...groupBy(cohorts, row => row.kind)].map(([kind, alike]) => kiviatCard(kind, alike)),
		!cohorts.length && card("Resources", null, note("RC recorded no entry of the chosen action.")),
		cutWarning("rc.detail"),
		tableCard("rc.actions"),
		tableCard("ma.actions"),
		tableCard("rc.ledger"),
	];
}
