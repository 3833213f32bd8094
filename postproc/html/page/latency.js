/* Elapsed time of entries: a heat map over time, and histograms. */
/* exported latencyView, xTick */
/* global el, card, note, percent, colour, inBatches, report, setting, rowsOf, groupBy, sum, largest, tableCard */
/* global requestLink, chosenRows, spellClock, Explorer, readout, spellNs, spellCount, spellShare, spellPlural */
/* global programOf, markOf */
"use strict";

/* The logarithmic axis of elapsed time that holds all the groups, in whole decades. */
function bucketAxis(groups) {
	const perDecade = report.latency.bucketsADecade, cells = groups.flatMap(group => group.cells);
	const first = Math.floor(-largest(cells, ([, bucket]) => -bucket) / perDecade);
	const decades = Math.floor(largest(cells, ([, bucket]) => bucket) / perDecade) + 1 - first;
	const edge = bucket => 10 ** (bucket / perDecade);

	return {
		step: 1 / (decades * perDecade),
		place: ns => (Math.log10(ns) - first) / decades,
		bucketPlace: bucket => (bucket / perDecade - first) / decades,
		ticks: Array.from({length: decades + 1}, (_, decade) => 10 ** (first + decade)),
		spellBucket: bucket => `${spellNs(edge(bucket))} to ${spellNs(edge(bucket + 1))}`,
	};
}

function xTick(place, text) {
	return el("span.tick.x", {style: {left: percent(place)}}, text);
}

function yTick(place, text) {
	return el("span.tick.y", {style: {bottom: percent(place)}}, text);
}

function spellEntries(count, groups) {
	const short = markOf(rowsOf("rc.actions"), "entries") === ">=" ? ">=" : "";

	return (groups.some(group => group.estimated) ? "~" : short) + spellPlural(count, "entry", "entries");
}

/* The groups' cells, added up where `keyOf` gives the same key. */
function mergeCells(groups, keyOf) {
	return [...groupBy(groups.flatMap(group => group.cells), keyOf).values()].map(cells =>
		({column: cells[0][0], bucket: cells[0][1], count: sum(cells, ([, , count]) => count)}))
		.sort((a, b) => a.column - b.column || a.bucket - b.bucket);
}

function secondsAt(column) {
	return (report.latency.start + column * report.latency.width) / 1e9;
}

function timeTicks() {
	const {start, width, columns} = report.latency, every = [1, 2, 5, 10, 20].find(step => columns / step <= 6);
	const ticks = [], decimals = every * width < 1e9 ? 3 : 0;

	for (let column = 0; column <= columns; column++) {
		if (Math.round(start / width + column) % every === 0)
			ticks.push(xTick(column / columns, `${secondsAt(column)} s\n${spellClock(secondsAt(column), decimals)}`));
	}
	return ticks;
}

function heatMap(groups, axis, output) {
	const {width, columns} = report.latency, chart = el("div.plot.heat");
	const keyOf = (column, bucket) => bucket * columns + column;
	const cells = mergeCells(groups, ([column, bucket]) => keyOf(column, bucket));
	const most = largest(cells, cell => cell.count);
	const requests = groupBy(chosenRows("requests").filter(row => row.kind === groups[0].kind)
		.sort((a, b) => b.elapsed_ns - a.elapsed_ns), row => keyOf(row.column, row.bucket));
	const slowestIn = ({column, bucket}) => (requests.get(keyOf(column, bucket)) || [])[0];
	const explorer = new Explorer(chart, "Heat map", output, {
		describe: cell => [spellEntries(cell.count, groups), `took ${axis.spellBucket(cell.bucket)}`,
			`began ${secondsAt(cell.column)} to ${secondsAt(cell.column + 1)} s into the run`,
			spellClock(secondsAt(cell.column)),
			slowestIn(cell) ? `opens ${slowestIn(cell).spell("action")}`
				: groups[0].transaction && "none is on this page"],
		activate: cell => slowestIn(cell) && (location.hash = requestLink(slowestIn(cell))),
	});

	for (const cell of cells) {
		cell.element = el("div.mark", {style: {
			left: percent(cell.column / columns), width: `calc(${percent(1 / columns)} + 0.5px)`,
			bottom: percent(axis.bucketPlace(cell.bucket)), height: `calc(${percent(axis.step)} + 0.5px)`,
			"--fill": colour("hot", most > 1 ? Math.log(cell.count) / Math.log(most) : 0.5, "cold"),
		}});
		chart.append(explorer.add(cell));
	}
	chart.append(...timeTicks(), ...axis.ticks.map(ns => yTick(axis.place(ns), spellNs(ns))));
	return [chart, el("div.legend", {}, el("span", {}, `Entries in a cell of ${spellNs(width)}, on a log scale: 1 `,
		el("i.scale"), spellCount(most)))];
}

/* The median and the 99th percentile, if one row of the report is about just these entries. */
function percentileRules(group, axis) {
	const rows = rowsOf("rc.actions").filter(row => row.kind === group.kind && !row.marks &&
		row.program === group.program && (!group.transaction || row.action === group.name));
	const rule = (selector, label, ns) => ns > 0 && el(selector, {style: {left: percent(axis.place(ns))}},
		el("span", {}, `${label} ${spellNs(ns)}`));

	return rows.length === 1 ? [rule("div.rule.before", "p50", rows[0].p50_ns), rule("div.rule", "p99", rows[0].p99_ns)]
		.filter(Boolean) : [];
}

function histogram(group, axis, output) {
	const bars = mergeCells([group], ([, bucket]) => bucket).sort((a, b) => a.bucket - b.bucket);
	const most = largest(bars, bar => bar.count), total = sum(bars, bar => bar.count), name = group.name || "unknown";
	const program = group.transaction && group.program ? programOf(group) : "";
	const chart = el("div.plot.histogram"), every = Math.ceil(axis.ticks.length / 6);
	const explorer = new Explorer(chart, `Histogram of ${name}`, output, {describe: ({bucket, count}) => [
		`${name}: ${spellEntries(count, [group])} (${spellShare(count, total)})`, `took ${axis.spellBucket(bucket)}`]});

	for (const bar of bars) {
		bar.element = el("div.mark", {style: {left: percent(axis.bucketPlace(bar.bucket)), width: percent(axis.step),
			bottom: 0, height: percent(bar.count / most)}});
		chart.append(explorer.add(bar));
	}
	chart.append(yTick(0, "0"), yTick(1, spellShare(most, total)), ...percentileRules(group, axis),
		...axis.ticks.filter((_, place) => place % every === 0).map(ns => xTick(axis.place(ns), spellNs(ns))));
	return el("figure", {}, el("h3.clip", {title: name}, name,
		el("span.note", {}, ` ${program} ${spellEntries(total, [group])}`)), chart);
}

function latencyCards(kind, groups) {
	const axis = bucketAxis(groups), multiples = el("div.multiples");
	const mapOutput = readout(groups[0].transaction ? "Click a cell to open its slowest request. Arrow keys move."
		: "Point at a cell, or use the arrow keys.");
	const barsOutput = readout("Point at a bar, or use the arrow keys.");
	const more = inBatches(multiples, groups, 12, group => histogram(group, axis, barsOutput));

	return [
		card(`Elapsed time of ${kind} entries, over the run`, null, heatMap(groups, axis, mapOutput), mapOutput),
		card(`Histograms of ${kind} entries`, null, multiples, el("div", {hidden: more.hidden}, more), barsOutput),
	];
}

function latencyView() {
	const action = setting("action"), all = report.latency.groups.filter(group => group.cells.length);
	const groups = all.filter(group => action === null || (group.transaction && group.name === action))
		.sort((a, b) => b.transaction - a.transaction);

	return [
		[...groupBy(groups, group => group.kind)].map(([kind, alike]) => latencyCards(kind, alike)),
		!groups.length && card("Elapsed time", null, note("This action has no whole entries, or is one of the rare " +
			"ones that this page draws together. txreport --action draws it alone.")),
		groups.length && note("Partial, unfinished, lossy and handshake entries are left out of the charts."),
		tableCard("tail.slowest"),
		tableCard("tail.chains"),
		tableCard("tail.causes"),
	];
}
