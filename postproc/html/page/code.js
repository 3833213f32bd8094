/* A function's source lines and instructions, with the samples that fell on each. */
/* exported codeView, functionLink, hotFunctions */
/* global el, fill, card, note, button, searchBox, searchTest, percent, inBatches, report, setting, choose, link */
/* global rowsOf, chosenRows, tableNamed, groupBy, sum, warning, spellCount, spellShare, spellPlural, spellCell */
"use strict";

function functionKey(row) {
	return JSON.stringify([row.module, row.object, row.function, ...row.build ? [row.build] : []]);
}

function functionLink(row, settings = {}) {
	return link({view: "code", function: functionKey(row), ...settings});
}

/* Wilson's 95% interval of a share, as in ei.functions. */
function shareInterval(share, samples) {
	const z = 1.96, centre = share + z * z / (2 * samples), scale = 1 + z * z / samples;
	const margin = z * Math.sqrt(share * (1 - share) / samples + z * z / (4 * samples * samples));

	return [Math.max(0, (centre - margin) / scale), Math.min(1, (centre + margin) / scale)];
}

/* The functions that have samples under the chosen action, hottest first, with their shares of its CPU time. */
function hotFunctions() {
	const totals = chosenRows("code.totals").filter(row => row.ns), whole = sum(totals, row => row.ns);
	const effective = whole * whole / sum(totals, row => row.ns * row.ns / row.effective_samples);
	const spell = share => spellCell("p", 100 * share);

	return [...groupBy(chosenRows("code.functions"), functionKey)].map(([key, rows]) => {
		const share = whole ? Math.min(1, sum(rows, row => row.ns) / whole) : 0;

		return {...rows[0], key, rows, share, samples: sum(rows, row => row.samples),
			spellShare: () => "~" + spell(share),
			spellInterval: () => shareInterval(share, effective || 1).map(spell).join(" to "),
			spellTotal: () => "~" + spell(whole ? sum(rows, row => row.total_ns) / whole : 0)};
	}).filter(hot => hot.samples).sort((a, b) => b.share - a.share);
}

function listingRow(selector, samples, total, place, text) {
	const style = {"--share": percent(samples / total)};

	return el(selector, {style},
		el("td.number", {}, samples && spellShare(samples, total)),
		el("td.number", {}, samples && spellCount(samples)),
		el("td.number.mono.muted", {}, place),
		el("td.mono", {}, text));
}

/* An address means something only within its build, so the builds are named if there are several. */
function instructionRows(selector, places, total) {
	const addressOf = row => BigInt(row.displacement), manyBuilds = new Set(places.map(row => row.build)).size > 1;
	const alike = groupBy(places.filter(row => row.displacement !== null), row => `${row.build} ${row.displacement}`);

	return [...alike.values()]
		.sort(([a], [b]) => a.build.localeCompare(b.build) || Number(addressOf(a) - addressOf(b)))
		.map(rows => listingRow(selector, sum(rows, row => row.samples), total, rows[0].spell("displacement"),
			rows[0].spell("instruction") + (manyBuilds ? `   in build ${rows[0].build}` : "")));
}

/* The sampled lines of one file in order, each above its instructions, amid what the page has of the file's text. */
function fileListing(file, places, total) {
	const source = (report.sources || []).find(candidate => candidate.file === file);
	const sampled = groupBy(places, row => row.line);
	const texts = new Map(source ? source.lines : []);
	const isNear = number => [-3, -2, -1, 0, 1, 2, 3].some(step => sampled.has(number + step));
	const numbers = [...new Set([...sampled.keys(), ...[...texts.keys()].filter(isNear)])].sort((a, b) => a - b);
	const rows = numbers.map((number, place) => {
		const here = sampled.get(number) || [], inlined = [...new Set(here.map(row => row.inlined).filter(Boolean))];
		const words = inlined.length ? `inlined ${inlined.join(", ")}` : "";

		if (number === null)
			return instructionRows("tr.sampled", here, total);
		return [
			source && place > 0 && number > numbers[place - 1] + 1 && listingRow("tr", 0, total, "⋮", ""),
			listingRow(here.length ? "tr.sampled" : "tr", sum(here, row => row.samples), total,
				`line ${number}`, texts.has(number) ? texts.get(number) : words),
			instructionRows("tr.instruction", here, total),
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

function codeCutWarning() {
	return ["code.functions", "code.places"].map(tableNamed).some(table => table.total > table.rows.length) &&
		warning("This page lacks the rarest samples' functions and lines, so figures here may be short. " +
			"txreport --table ei.lines prints them all.");
}

function functionCard(chosen) {
	const functions = rowsOf("code.functions"), own = new Set(chosen.rows);
	const files = groupBy(rowsOf("code.places").filter(row => own.has(functions[row.function_row])), row => row.file);

	return card(chosen.function, null,
		note(`${chosen.module}: ${spellPlural(chosen.samples, "sample")}, ${chosen.spellShare()} of ` +
			`${setting("action") === null ? "all CPU" : `the CPU of ${setting("action")}`} ` +
			`(95% interval ${chosen.spellInterval()}), and ${chosen.spellTotal()} with what it calls.`),
		[...files].map(([file, places]) => fileListing(file, places, chosen.samples)),
		note("Only sampled instructions are listed. A slow one's samples tend to land on the one after it. ",
			!report.sources && [...files.keys()].some(Boolean) && "txreport --source-dir DIR adds the lines' text."),
		codeCutWarning());
}

function codeView() {
	const functions = hotFunctions(), chosen = choose("function", functions, hot => hot.key) || functions[0];
	const list = el("div.choices", {id: "functions"}), foot = el("div");
	const drawChoice = hot => button(
		[el("span.mono.clip", {}, hot.function), el("span.muted", {}, hot.spellShare())],
		() => location.hash = functionLink(hot, {search: setting("search")}),
		{id: "function-" + functions.indexOf(hot), title: hot.function, "aria-pressed": String(hot === chosen)});
	const drawList = () => {
		const test = searchTest("search");
		const found = functions.filter(hot => !test || test(hot.function) || test(`${hot.module} ${hot.spellShare()}`));

		fill(foot, !found.length && note("No function matches."),
			inBatches(list, found, 100 + Math.max(0, found.indexOf(chosen)), drawChoice));
	};

	if (!chosen)
		return card("Functions", null, note("No sample fell in the chosen action."));
	drawList();
	return el("div.split", {},
		card("Functions", null, searchBox("Search functions", "search", drawList), list, foot),
		functionCard(chosen));
}
