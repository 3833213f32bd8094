/* A map of which programs call which, from rc.calls. Callers are on the left. */
/* exported callMapCard */
/* global el, svg, card, note, link, chosenRows, groupBy, sum, largest, markOf, spellNs, spellPlural */
"use strict";

const mapBox = {width: 170, height: 44, gapX: 170, gapY: 22, bend: 60};
const mostMapEdges = 40;

/* A callee that was not profiled is known only by its address. */
function mapEdges() {
	const calleeOf = row => row.callee_program || row.spell("address");

	return [...groupBy(chosenRows("rc.calls"), row => JSON.stringify([row.program, calleeOf(row)])).values()]
		.map(rows => ({rows, from: rows[0].spell("program"), to: calleeOf(rows[0]), outside: !rows[0].callee_program,
			calls: sum(rows, row => row.calls), ns: sum(rows, row => row.total_ns)}))
		.sort((a, b) => b.ns - a.ns);
}

/* Each node is one column to the right of its callers. An edge that would close a loop does not count for that. */
function placeNodes(edges) {
	const nodes = new Map(edges.flatMap(edge => [edge.from, edge.to]).map(name => [name, {name, column: 0, next: []}]));
	const reaches = (from, to) => {
		const found = new Set([from]);

		found.forEach(node => node.next.forEach(next => found.add(next)));
		return found.has(to);
	};

	for (const edge of edges) {
		Object.assign(edge, {start: nodes.get(edge.from), end: nodes.get(edge.to)});
		edge.end.outside = edge.outside;
		if (!reaches(edge.end, edge.start))
			edge.start.next.push(edge.end);
	}
	for (let round = 0; round < nodes.size; round++)
		nodes.forEach(node => node.next.forEach(next => next.column = Math.max(next.column, node.column + 1)));

	/* A node goes below any arrow that passes its column, so that no arrow runs behind a box. */
	for (const [column, alike] of groupBy([...nodes.values()], node => node.column)) {
		const passed = edges.some(({start, end}) => (start.column - column) * (end.column - column) < 0);

		alike.forEach((node, place) => Object.assign(node, {
			x: column * (mapBox.width + mapBox.gapX), y: (place + passed) * (mapBox.height + mapBox.gapY)}));
	}
	return [...nodes.values()];
}

function mapNode({name, x, y, outside}, edges) {
	const longest = 20, incoming = edges.filter(edge => edge.to === name), middle = x + mapBox.width / 2;
	const calls = sum(incoming, edge => edge.calls), mark = markOf(incoming.flatMap(edge => edge.rows), "calls");
	const detail = outside ? "not profiled" : calls && `called ${mark}${spellPlural(calls, "time")}`;

	return svg(outside ? "g.node.outside" : "g.node", {}, svg("title", {}, name),
		svg("rect", {x, y, width: mapBox.width, height: mapBox.height, rx: 6}),
		svg("text.name", {x: middle, y: y + (detail ? 19 : 27)},
			name.length > longest ? "…" + name.slice(1 - longest) : name),
		detail && svg("text.detail", {x: middle, y: y + 35}, detail));
}

/*
 * An arrow bends at one end and runs straight at the other, where its words are: the end that it has to itself. One
 * that goes back, or to its own box, loops round on the right.
 */
function edgeShape({start, end}, edges) {
	const {width, height, gapX, bend} = mapBox, lift = start === end ? 10 : 0;
	const x1 = start.x + width, y1 = start.y + height / 2 - lift, y2 = end.y + height / 2 + lift;

	if (end.column <= start.column) {
		const x2 = end.x + width + 11;

		return {path: `M${x1},${y1} C${x1 + bend},${y1} ${x1 + bend},${y2} ${x2},${y2}`, tip: [x2 - 11, y2, 11],
			label: [x1 + bend + 30, (y1 + y2) / 2]};
	}

	const shared = edges.filter(edge => edge.end === end).length > 1, far = end.column > start.column + 1;
	const x2 = end.x - 11, from = shared || far ? x2 - bend : x1, middle = from + bend / 2;
	return {path: `M${x1},${y1} H${from} C${middle},${y1} ${middle},${y2} ${from + bend},${y2} H${x2}`,
		tip: [end.x, y2, -11],
		label: shared || far ? [from - (gapX - bend) / 2 + 5, y1] : [(from + bend + x2) / 2, y2]};
}

function mapEdge(edge, edges) {
	const {rows, from, to, calls, ns} = edge, {path, tip: [x, y, back], label} = edgeShape(edge, edges);
	const words = [`${markOf(rows, "calls")}${spellPlural(calls, "call")}`, `${spellNs(ns / calls || 0)} each`];

	return svg("g.edge", {}, svg("title", {}, `${from} calls ${to}: ${words.join(", ")}, ${spellNs(ns)} in all`),
		svg("path", {d: path, "stroke-width": 1 + 4 * (ns / edges[0].ns || 0)}),
		svg("polygon", {points: `${x},${y} ${x + back},${y - 6} ${x + back},${y + 6}`}),
		words.map((text, line) => svg("text", {x: label[0], y: label[1] + (line ? 16 : -7)}, text)));
}

function callMapCard() {
	const all = mapEdges(), edges = all.slice(0, mostMapEdges), nodes = placeNodes(edges);
	const loops = edges.some(({start, end}) => end.column <= start.column);
	const width = largest(nodes, node => node.x) + mapBox.width + (loops ? mapBox.gapX : 0) + 2;
	const height = largest(nodes, node => node.y) + mapBox.height + 2;

	return edges.length && card("Which programs call which",
		el("a", {href: link({view: "tables", table: "rc.calls"})}, "By action"),
		el("div.scroller", {}, svg("svg.call-map", {width, height, viewBox: `-1 -1 ${width} ${height}`},
			edges.map(edge => mapEdge(edge, edges)), nodes.map(node => mapNode(node, edges)))),
		note("A thicker arrow took more time in all. ",
			all.length > edges.length && `Lighter ones left out: ${all.length - edges.length}.`));
}
