/* The opening view: what was collected, what to distrust, and what stands out. */
/* exported findingsView, stateLabels, stackedBar, stateParts */
/* global el, card, note, warning, legend, percent, colour, inBatches, report, setting, link, rowsOf, chosenRows, sum */
/* global largest, nameOfEntries, allActionsBadge, sourcePlace, functionLink, tableCard, spellCount, spellNs */
/* global mainCohorts, spellBytes, spellShare, hotFunctions, groupBy, markOf, callMapCard */
/* global chainSteps, chainLines, linkedWords, withActors, requestLink, programOf */
"use strict";

const stateLabels = {
	queued: "queued",
	cpu: "on CPU",
	ready: "waiting for a CPU",
	blocked: "blocked",
	aside: "set aside",
};
const rankedRows = 6;

function tile(label, value, detail, alarming = false) {
	return el(alarming ? "div.tile.alarming" : "div.tile", {},
		el("dt", {}, label), el("dd", {}, value), el("dd.clip", {title: detail}, detail));
}

function entriesTile() {
	const rows = mainCohorts(), kind = rows.length && rows[0].kind, alike = rows.filter(row => row.kind === kind);
	const mark = markOf(alike, "entries"), rate = sum(alike, row => row.rate);

	return kind && tile(`${kind[0].toUpperCase()}${kind.slice(1)} entries`,
		mark + spellCount(sum(alike, row => row.entries)),
		`${mark}${rate < 10 ? rate.toFixed(2) : spellCount(rate)} a second` +
			(programOf(rows[0]) && ", in all programs"));
}

/* MA counts the calls and returns of traced functions among its macros. */
function systemCalls() {
	return rowsOf("ma.summary").filter(row => row.macro !== "enter" && row.macro !== "back");
}

function tiles() {
	const runs = rowsOf("run").filter(run => !run.baseline), lost = sum(rowsOf("run"), run => run.lost);
	const stacks = rowsOf("ei.unwinding"), samples = sum(stacks, row => row.samples), macros = systemCalls();
	const cut = sum(stacks.filter(row => !row.whole), row => row.samples);
	const costliest = runs.filter(run => run.cost_percent !== null).sort((a, b) => b.cost_percent - a.cost_percent)[0];
	const ofAll = setting("action") === null ? "" : ", all actions";

	return runs.length && el("dl.tiles", {},
		tile(runs.length > 1 ? `Longest of ${runs.length} runs` : "Collected for",
			spellNs(1e9 * largest(runs, run => run.seconds)), [...new Set(runs.map(run => run.analyses))].join("; ")),
		entriesTile(),
		samples && tile("CPU samples" + ofAll, markOf(stacks, "samples") + spellCount(samples),
			cut ? `${spellShare(cut, samples)} of stacks cut` : "every stack whole", cut > samples / 20),
		macros.length && tile("System calls" + ofAll,
			markOf(macros, "count") + spellCount(sum(macros, row => row.count)),
			`${spellCount(sum(macros, row => row.errors))} failed`),
		tile("Records lost", spellCount(lost), lost ? "figures count too few" : "by the collector", lost > 0),
		costliest && tile("Collector's cost", costliest.spell("cost_percent"), "of one CPU"));
}

/* `parts` have a `state` and a `weight`. */
function stackedBar(parts, label) {
	const shown = parts.filter(part => part.weight > 0), whole = sum(shown, part => part.weight);
	const title = shown.map(part => `${spellShare(part.weight, whole)} ${part.words}`).join("\n");

	return el("div.stack", {role: "img", title, "aria-label": `${label}: ${title}`}, shown.map(part =>
		el("i", {style: {"--fill": colour(part.state), width: percent(part.weight / whole)}})));
}

/* The action is in bold, and the functions of `steps` are links. */
function sentence(text, action, steps = []) {
	const at = action ? text.indexOf(action) : -1, end = at < 0 ? 0 : at + action.length;

	return el("p.sentence", {}, at >= 0 && [text.slice(0, at), el("strong", {}, action)],
		linkedWords(text.slice(end), steps));
}

function sentencesCard(title, tools, rows, draw, firstRows = 5) {
	const list = el("div.sentences"), more = inBatches(list, rows, firstRows, draw);

	return rows.length && card(title, tools, list, el("div", {hidden: more.hidden}, more));
}

function excessBar(row) {
	const causes = rowsOf("tail.causes").filter(cause => ["kind", "program", "action"].every(
		key => cause[key] === row[key]));

	return stackedBar(causes.map(cause => ({state: cause.state, weight: cause.excess_ns, words: cause.cause})),
		"Excess");
}

function tailFinding(row) {
	return el("div.finding", {}, sentence(row.sentence, row.action, chainSteps(row)), !row.too_few && [
		excessBar(row), el("a", {href: link({view: "flame", layer: "slow", action: row.action})}, "Stacks")]);
}

/* What the page offers in place of the finding's next command. */
function nextStep(row) {
	const [, table] = /--table ([a-z.]+)/.exec(row.next || "") || [];

	if (requestLink(row))
		return el("a", {href: requestLink(row)}, row.topic === "errors" ? "Open a failure" : "Open the slowest");
	if (row.topic === "cpu" && rowsOf("code.functions").length)
		return el("a", {href: link({view: "code", action: row.action})}, "Its functions");
	return table && rowsOf(table).length &&
		el("a", {href: link({view: "tables", table, action: row.action})}, "Details");
}

/* A finding may merge the chains of several actions, so its own action's steps only come first. */
function finding(row) {
	const others = [...groupBy(rowsOf("tail.chains"), step => `${step.program} ${step.action}`).values()];
	const running = rowsOf("code.functions").filter(own => own.action === row.action && own.samples).slice(0, 20)
		.map(own => ({...own, state: "cpu", actor: own.action}));
	const steps = row.topic === "cpu" ? running : [...chainSteps(row), ...others.flatMap(withActors)];
	const next = nextStep(row);

	return el("div.finding.main", {},
		el("div", {}, sentence(row.headline, row.action), row.detail && chainLines(row.detail, steps),
			!next && row.next && chainLines(row.next, [])),
		el("div.next", {}, row.lost_ns && excessBar(row), next));
}

/* `draw` gives a row's name, bar and figure. */
function rankingCard(title, view, rows, draw, ...more) {
	return rows.length && card(title, [rows[0].action === undefined && allActionsBadge(),
		el("a", {href: link(view)}, rows.length > rankedRows ? `All ${spellCount(rows.length)}` : "Details")],
	el("div.ranking", {}, rows.slice(0, rankedRows).map(row => {
		const [name, bar, figure] = draw(row);

		return [el("span.clip", {}, name), bar, el("span.number", {}, figure)];
	})), more);
}

function meter(fraction, state) {
	return el("div.meter", {}, el("i", {style: {"--fill": colour(state), width: percent(fraction)}}));
}

function aside(...parts) {
	const text = parts.filter(Boolean).join(" ");

	return text && el("span.note", {}, " " + text);
}

/* How a row's elapsed time divides. */
function stateParts(row) {
	return Object.entries(stateLabels).map(([state, words]) =>
		({state, words, weight: row[state + "_ns"] - (state === "cpu" ? row.after_ns : 0)}));
}

function costCard() {
	return rankingCard("Where an average entry's time goes", {view: "resources"}, mainCohorts(),
		row => [[nameOfEntries(row), aside(programOf(row), row.marks || "× " + row.spell("entries"))],
			stackedBar(stateParts(row), "Elapsed time"), row.spell("elapsed_ns")],
		legend(stateLabels));
}

/* RC measures it, and without RC the samples estimate it. The bars are shares of all actions' time. */
function totalCpuCard() {
	const measured = rowsOf("rc.actions").some(row => row.action !== null);
	const [table, column] = measured ? ["rc.actions", "total_cpu_ns"] : ["ei.actions", "cpu_ns"];
	const hasAction = row => row.action !== null, whole = sum(rowsOf(table).filter(hasAction), row => row[column]);

	return rankingCard("Total CPU by action", {view: "tables", table},
		chosenRows(table).filter(hasAction).sort((a, b) => b[column] - a[column]),
		row => [[el("a", {href: link({view: "flame", action: row.action})}, row.action),
			aside(programOf(row), spellShare(row[column], whole))],
		meter(row[column] / whole || 0, "cpu"), row.spell(column)]);
}

function functionsCard() {
	return rankingCard("Hottest functions", {view: "code"}, hotFunctions(), hot => [
		[el("a.mono", {href: functionLink(hot), title: hot.function}, hot.function), aside(hot.module)],
		meter(hot.share, "cpu"), el("span", {title: `95% interval: ${hot.spellInterval()}`}, hot.spellShare())]);
}

function waitsCard() {
	const sites = groupBy(chosenRows("code.waits"),
		row => JSON.stringify([row.macro, row.function, row.file, row.line]));
	const waits = [...sites.values()].map(rows => ({...rows[0], ns: sum(rows, row => row.ns),
		mark: rows.some(row => row.estimated) ? "~" : ""})).sort((a, b) => b.ns - a.ns);
	const whole = sum(waits, wait => wait.ns), mark = markOf(rowsOf("rc.waits"), "blocked_ns") === ">=" ? ">=" : "";

	return rankingCard("Where entries block", {view: "flame", layer: "blocked"}, waits, wait => [
		[el("span.mono", {}, wait.macro || "parked"), " ",
			el("a.note", {href: link({view: "flame", layer: "blocked", search: wait.function})},
				`${wait.function} ${sourcePlace(wait)}`)],
		meter(wait.ns / whole || 0, "blocked"), (wait.mark || mark) + spellNs(wait.ns)]);
}

function macrosCard() {
	const rows = systemCalls(), total = sum(rows, row => row.count);

	return rankingCard("Most frequent system calls", {view: "tables", table: "ma.summary"}, rows, row => [
		[el("span.mono", {}, row.spell("macro")), aside(row.errors && `${row.spell("errors")} failed`)],
		meter(row.count / total, "aside"), row.spell("count")]);
}

function globalsCard() {
	const symbols = rowsOf("pr.symbols"), unsure = symbols.filter(row => row.verdict === "unsure").length;
	const unused = symbols.filter(row => row.verdict === "unused").sort((a, b) => b.size - a.size);

	return rankingCard("Globals that were never touched", {view: "pages"}, unused,
		row => [[el("span.mono", {}, row.symbol), aside(row.module)], meter(row.size / unused[0].size, "untouched"),
			spellBytes(row.size)],
		unsure && note(`Globals with no sure verdict: ${spellCount(unsure)}.`));
}

function findingsView() {
	const rankings = [costCard(), totalCpuCard(), functionsCard(), waitsCard(), macrosCard(), globalsCard()];
	const notes = rowsOf("run.notes"), isFault = row => row.analysis === "report";

	return [
		notes.filter(row => isFault(row) && !report.faults.includes(row.text)).map(row => warning(row.sentence)),
		tiles(),
		tableCard("run.losses"),
		sentencesCard("What changed since the baseline", null, chosenRows("compare.summary"),
			row => el("div.finding", {}, sentence(row.sentence, row.action))),
		tableCard("compare.actions"),
		sentencesCard("Findings", legend(stateLabels), chosenRows("findings"), finding, 20),
		callMapCard(),
		rankings.some(Boolean) && el("div.columns", {}, rankings),
		sentencesCard("Why each action's slowest 1% are slow", legend(stateLabels), chosenRows("tail.summary"),
			tailFinding),
		sentencesCard("Notes from the collector", null, notes.filter(row => !isFault(row)), row => note(row.sentence)),
		rowsOf("hosts.summary").length > 1 && tableCard("hosts.summary"),
		tableCard("run"),
	];
}
