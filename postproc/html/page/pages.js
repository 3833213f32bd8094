/* PR's page map: each watched mapping as a grid, coloured by what happened to its pages. */
/* exported pagesView */
/* global el, card, note, legend, percent, colour, inBatches, rowsOf, groupBy, sum, largest, allActionsBadge */
/* global cutWarning, tableCard, Explorer, readout, spellBytes, spellCount, spellPlural */
"use strict";

const pageStates = {
	accessed: "accessed",
	unsure: "unsure",
	untouched: "resident, not accessed",
	absent: "not resident",
};
const basePage = 4096;
const mostCells = 1024; /* for one mapping */

function pageState(run) {
	return run.accessed ? "accessed" : run.accessed === null ? "unsure" : run.resident ? "untouched" : "absent";
}

/* Runs that follow one another in one mapping of one process, each with its place among the stretch's base pages. */
function stretchesOf(runs) {
	const stretches = [];

	for (const run of runs) {
		const last = stretches[stretches.length - 1], address = BigInt(run.address);
		const follows = last && last.pid === run.pid && last.mapping === run.mapping &&
			last.address + BigInt(last.pages * basePage) === address;

		if (!follows)
			stretches.push({pid: run.pid, mapping: run.mapping, address, pages: 0, runs: []});

		const stretch = stretches[stretches.length - 1], pages = run.pages * run.page_size / basePage;
		stretch.runs.push({run, state: pageState(run), first: stretch.pages, pages});
		stretch.pages += pages;
	}
	return stretches;
}

/* Each cell has the parts of runs that lie in it. */
function cellsOf(stretch, pagesACell) {
	const cells = Array.from({length: Math.ceil(stretch.pages / pagesACell)}, (_, place) =>
		({address: stretch.address + BigInt(place * pagesACell * basePage), parts: []}));

	for (const {run, state, first, pages} of stretch.runs) {
		for (let page = first, end = first + pages; page < end;) {
			const place = Math.floor(page / pagesACell), next = Math.min(end, (place + 1) * pagesACell);

			cells[place].parts.push({run, state, pages: next - page});
			page = next;
		}
	}
	return cells;
}

/* Pairs of a state and its pages. */
function pagesByState(parts) {
	const groups = groupBy(parts, part => part.state);

	return Object.keys(pageStates).filter(state => groups.has(state))
		.map(state => [state, sum(groups.get(state), part => part.pages)]);
}

function spellStates(parts) {
	return pagesByState(parts).map(([state, pages]) => `${spellCount(pages)} ${pageStates[state]}`).join("; ");
}

/* A band for each state. Even one page in a thousand gets a visible one. */
function cellFill(parts) {
	const states = pagesByState(parts), total = sum(parts, part => part.pages), least = 0.15;
	let reached = 0;

	return `linear-gradient(${states.map(([state, pages]) =>
		`${colour(state)} 0 ${percent(reached += least + (1 - least * states.length) * pages / total)}`).join(", ")})`;
}

function describeCell({address, parts}) {
	const touched = parts.map(part => part.run).filter(run => run.first_seconds !== null)
		.sort((a, b) => a.first_seconds - b.first_seconds);
	const huge = parts.find(part => part.run.page_size > basePage), heat = largest(parts, part => part.run.heat);

	return [`0x${address.toString(16)}: ${spellStates(parts)}`,
		huge && `in huge pages of ${huge.run.spell("page_size")}`,
		touched.length && `first seen accessed at ${touched[0].spell("first_seconds")} s`,
		heat && `accessed in ~${spellPlural(heat, "interval")}`];
}

function pageMap(stretch, output) {
	const pagesACell = 2 ** Math.max(0, Math.ceil(Math.log2(stretch.pages / mostCells)));
	const name = stretch.mapping || "no mapping", chart = el("div.page-map");
	const explorer = new Explorer(chart, `Pages of ${name}`, output, {describe: describeCell});

	for (const cell of cellsOf(stretch, pagesACell)) {
		cell.element = el("div.mark", {style: {"--fill": cellFill(cell.parts)}});
		chart.append(explorer.add(cell));
	}
	return el("figure", {}, el("h3.mono.sentence", {}, name),
		note(`pid ${stretch.pid}, ${spellBytes(stretch.pages * basePage)} at 0x${stretch.address.toString(16)}. ` +
			`Pages: ${spellStates(stretch.runs)}. A cell is ${spellBytes(pagesACell * basePage)}.`),
		chart);
}

function pagesView() {
	const maps = el("div.sentences"), output = readout("Point at a cell, or use the arrow keys.");
	const more = inBatches(maps, stretchesOf(rowsOf("pr.pages")), 8, stretch => pageMap(stretch, output));

	return [
		card("Page map", [allActionsBadge(), legend(pageStates)], cutWarning("pr.pages"), maps,
			el("div", {hidden: more.hidden}, more), output),
		["pr.symbols", "pr.who", "pr.heat", "pr.working_set", "pr.processes"].map(name => tableCard(name)),
	];
}
