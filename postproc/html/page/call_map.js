/* A map of which programs call which, from rc.calls. Callers are on the left. */
/* exported callMapCard */
/* global el, svg, card, note, link, chosenRows, groupBy, sum, largest, markOf, spellNs, spellPlural */
"use strict";

const mapBox = {width: 170, height: 44, gapX: 130, gapY: 22};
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

function mapEdge({rows, from, to, start, end, calls, ns}, most) {
	const forward = end.column > start.column, [y1, y2] = [start, end].map(node => node.y + mapBox.height / 2);
	const x1 = start.x + mapBox.width, x2 = forward ? end.x : end.x + mapBox.width, head = forward ? -11 : 11;
	const bend = forward ? x1 + mapBox.gapX / 2 : x1 + 60, lift = start === end ? 12 : 0;
	const words = [`${markOf(rows, "calls")}${spellPlural(calls, "call")}`, `${spellNs(ns / calls || 0)} each`];
	const labelX = forward ? x2 - mapBox.gapX / 2 : x1 + 80;
	const labelY = forward && end.column > start.column + 1 ? y2 : (y1 + y2) / 2;

	return svg("g.edge", {}, svg("title", {}, `${from} calls ${to}: ${words.join(", ")}, ${spellNs(ns)} in all`),
		svg("path", {d: `M${x1},${y1 - lift} C${bend},${y1 - lift} ${bend},${y2 + lift} ${x2 + head},${y2 + lift}`,
			"stroke-width": 1 + 4 * (ns / most || 0)}),
		svg("polygon", {points: [[x2, 0], [x2 + head, -6], [x2 + head, 6]]
			.map(([x, y]) => [x, y2 + lift + y]).join(" ")}),
		words.map((text, line) => svg("text", {x: labelX, y: labelY + (line ? 16 : -7)}, text)));
}

function callMapCard() {
	const all = mapEdges(), edges = all.slice(0, mostMapEdges), nodes = placeNodes(edges);
	const loops = edges.some(({start, end}) => end.column <= start.column);
	const width = largest(nodes, node => node.x) + mapBox.width + (loops ? mapBox.gapX : 0) + 2;
	const height = largest(nodes, node => node.y) + mapBox.height + 2;

	return edges.length && card("Which programs call which",
		el("a", {href: link({view: "tables", table: "rc.calls"})}, "By action"),
		el("div.scroller", {}, svg("svg.call-map", {width, height, viewBox: `-1 -1 ${width} ${height}`},
			edges.map(edge => mapEdge(edge, edges[0].ns)), nodes.map(node => mapNode(node, edges)))),
		note("A thicker arrow took more time in all. ",
			all.length > edges.length && `Lighter ones left out: ${all.length - edges.length}.`));
}
