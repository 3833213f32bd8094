/* A function's source lines and instructions, with the samples that fell on each. */
/* exported codeView, functionLink */
/* global el, fill, card, note, button, searchBox, percent, inBatches, report, setting, link, rowsOf, groupBy, sum */
/* global allActionsBadge, cutWarning, spellCount, spellShare, spellPlural */
"use strict";

function functionKey(row) {
	return JSON.stringify([row.module, row.object, row.function]);
}

function functionLink(row) {
	return link({view: "code", function: functionKey(row)});
}

function listingRow(selector, samples, total, place, text) {
	const style = {"--share": percent(samples / total)};

	return el(selector, {style},
		el("td.number", {}, samples && spellShare(samples, total)),
		el("td.number", {}, samples && spellCount(samples)),
		el("td.number.mono.muted", {}, place),
		el("td.mono", {}, text));
}

function instructionRows(selector, instructions, total) {
	const addressOf = row => BigInt(row.displacement || 0);

	return [...instructions].sort((a, b) => Number(addressOf(a) - addressOf(b))).map(row =>
		listingRow(selector, row.samples, total, row.spell("displacement"), row.spell("instruction")));
}

/* The sampled lines of one file in order, each above its instructions, amid what the page has of the file's text. */
function fileListing(file, lines, instructions, total) {
	const source = (report.sources || []).find(candidate => candidate.file === file);
	const sampled = groupBy(lines, row => row.line), byLine = groupBy(instructions, row => row.line);
	const texts = new Map(source ? source.lines : []);
	const isNear = number => [-3, -2, -1, 0, 1, 2, 3].some(step => sampled.has(number + step));
	const numbers = [...new Set([...sampled.keys(), ...[...texts.keys()].filter(isNear)])].sort((a, b) => a - b);
	const rows = numbers.map((number, place) => {
		const here = sampled.get(number) || [], inlined = [...new Set(here.map(row => row.inlined).filter(Boolean))];
		const words = inlined.length ? `inlined ${inlined.join(", ")}` : "";

		if (number === null)
			return instructionRows("tr.sampled", byLine.get(number) || [], total);
		return [
			source && place > 0 && number > numbers[place - 1] + 1 && listingRow("tr", 0, total, "⋮", ""),
			listingRow(here.length ? "tr.sampled" : "tr", sum(here, row => row.samples), total,
				`line ${number}`, texts.has(number) ? texts.get(number) : words),
			instructionRows("tr.instruction", byLine.get(number) || [], total),
		];
	});

	return [
		file ? el("h3.mono.sentence", {}, file) : note("The tape has no source lines for this code."),
		source && note(`The text is that of ${source.found} when this page was written; the build's may differ.`),
		el("div.scroller", {}, el("table.listing", {},
			el("thead", {}, el("tr", {}, ["SHARE", "SAMPLES", "PLACE"].map(heading => el("th.number", {}, heading)),
				el("th", {}, "CODE"))),
			el("tbody", {}, rows))),
	];
}

function functionCard(chosen) {
	const key = functionKey(chosen), own = name => rowsOf(name).filter(row => functionKey(row) === key);
	const [files, instructions] = ["ei.lines", "ei.instructions"].map(name => groupBy(own(name), row => row.file));

	return card(chosen.function, allActionsBadge(),
		note(`${chosen.module}: ${spellPlural(chosen.samples, "sample")}, ~${chosen.spell("percent")} of all CPU ` +
			`(95% interval ${chosen.spell("low")} to ${chosen.spell("high")}), and ~${chosen.spell("total_percent")} ` +
			"with what it calls."),
		[...files].map(([file, lines]) => fileListing(file, lines, instructions.get(file) || [], chosen.samples)),
		note("Only sampled instructions are listed. A slow one's samples tend to land on the one after it. ",
			!report.sources && [...files.keys()].some(Boolean) && "txreport --source-dir DIR adds the lines' text."),
		cutWarning("ei.lines", "ei.instructions"));
}

function codeView() {
	const functions = rowsOf("ei.functions").filter(row => row.samples);
	const chosen = functions.find(row => functionKey(row) === setting("function")) || functions[0];
	const list = el("div.choices", {id: "functions"}), foot = el("div");
	const drawChoice = row => button(
		[el("span.mono.clip", {}, row.function), el("span.muted", {}, row.spell("percent"))],
		() => location.hash = functionLink(row),
		{id: "function-" + functions.indexOf(row), title: row.function, "aria-pressed": String(row === chosen)});
	const drawList = test => {
		const found = functions.filter(row => !test || test(row.function));

		fill(foot, inBatches(list, found, 100 + Math.max(0, found.indexOf(chosen)), drawChoice));
	};

	drawList(null);
	return el("div.split", {},
		card("Functions", null, searchBox("Search functions", "search-code", drawList), list, foot),
		functionCard(chosen));
}
