/* The entries that EA traced, each as a Gantt chart of its macros and functions. */
/* exported tracesView */
/* global el, fill, card, note, warning, legend, button, percent, colour, inBatches, setting, link, rowsOf */
/* global chosenRows, largest, nameOfEntries, sourcePlace, cutWarning, tableCard, Explorer, readout, xTick */
/* global spellNs, spellPlural */
"use strict";

/*
 * A span for each macro, and for each enter with its back, in nanoseconds from the entry's start. A span with no
 * `length` has no known end.
 */
function spansOf(entry, steps) {
	const spans = [], open = new Map();

	for (const step of steps) {
		const start = Math.round(1e9 * (step.seconds - entry.seconds));
		const key = `${step.tid} ${step.nest} ${step.function}`;

		if (step.macro === "enter") {
			spans.push({step, start, length: null, isCall: true, name: step.function});
			open.set(key, spans[spans.length - 1]);
		} else if (step.macro !== "back") {
			spans.push({step, start, length: step.elapsed_ns, name: step.spell("macro"), ending: step});
		} else if (open.has(key)) {
			Object.assign(open.get(key), {length: start - open.get(key).start, ending: step});
			open.delete(key);
		} else {
			spans.push({step, start: start - step.elapsed_ns, length: step.elapsed_ns, isCall: true, ending: step,
				name: step.function});
		}
	}
	return spans.sort((a, b) => a.start - b.start);
}

function spellOutcome({ending}) {
	return !ending ? "" : ending.error || (ending.result === null ? "" : `= ${ending.result}`);
}

function describeSpan(span) {
	const {step, ending} = span;

	return [`${span.name}(${(ending || step).parameters || ""}) ${spellOutcome(span)}`,
		span.length === null ? "no return seen" : `took ${spellNs(span.length)}`,
		`at ${spellNs(span.start)}, on thread ${step.spell("tid")}`,
		`${span.isCall ? "in" : "from " + step.function} ${sourcePlace(step) || step.module}`];
}

class GanttChart {
	constructor(entry, steps) {
		this.spans = spansOf(entry, steps);
		this.whole = {
			start: Math.min(0, -largest(this.spans, span => -span.start)),
			end: Math.max(1, entry.elapsed_ns, largest(this.spans, span => span.start + span.length)),
		};
		/* A read that waited for the request began long before it, and would squeeze the rest. */
		this.whole.start = Math.max(this.whole.start, -this.whole.end / 10);
		this.window = this.whole;
		this.entry = {start: 0, length: entry.elapsed_ns, bar: el("div.mark", {style: {"--fill": colour("aside")}})};
		this.ticks = el("div.axis");
		this.chart = el("div.steps");
		this.output = readout("Click a step to zoom. Arrow keys move, Enter zooms, and Escape zooms out.");
		this.zoomOut = button("Zoom out", () => this.show(this.whole));
		this.explorer = new Explorer(this.chart, "Gantt chart", this.output, {
			describe: describeSpan,
			activate: ({start, length}) => length && this.show({start, end: start + length}),
			reset: () => this.show(this.whole),
		});
		this.more = inBatches(this.chart, this.spans, 100, span => this.drawSpan(span));
		this.more.addEventListener("click", () => this.showDrawn());
		this.showDrawn();
	}

	/* While only the first steps are drawn, the axis ends with them. */
	showDrawn() {
		const drawn = this.spans.filter(span => span.bar), {start} = this.whole;
		const end = largest(drawn, span => span.start + (span.isCall ? 0 : span.length));

		this.show(drawn.length < this.spans.length && end > start ? {start, end} : this.whole);
	}

	drawSpan(span) {
		const {step, ending} = span, failed = ending && ending.error;

		span.bar = el("div.mark", {style: {"--fill": colour(failed ? "ready" : span.isCall ? "cpu" : "blocked")}});
		span.element = el("div.step", {},
			el("span.clip.mono", {style: {"padding-left": 12 * Math.min(step.nest, 20) + "px"}}, span.name, " ",
				failed && el("span.failed", {}, failed + " "), el("span.muted", {}, step.parameters)),
			el("div.lane", {}, span.bar),
			el("span.number.note", {}, span.length === null ? "–" : spellNs(span.length)));
		this.place(span);
		return this.explorer.add(span);
	}

	place({bar, start, length}) {
		const {start: from, end: to} = this.window;
		const placeOf = ns => Math.min(2, Math.max(-1, (ns - from) / (to - from)));

		bar.style.left = percent(placeOf(start));
		bar.style.width = percent(placeOf(start + length) - placeOf(start));
	}

	/* An axis that starts later counts from its own start, since three digits would not tell its ticks apart. */
	show(range) {
		const {start, end} = this.window = range;
		const spellTick = place => start !== this.whole.start && place ? "+" + spellNs(place * (end - start))
			: spellNs(start + place * (end - start));

		this.zoomOut.disabled = range === this.whole;
		[this.entry, ...this.spans].filter(span => span.bar).forEach(span => this.place(span));
		fill(this.ticks, [0, 0.25, 0.5, 0.75, 1].map(place => xTick(place, spellTick(place))));
	}
}

function entryCard(entry) {
	const steps = rowsOf("ea.trace").filter(step => step.entry === entry.entry && step.run === entry.run);
	const gantt = new GanttChart(entry, steps);
	const colours = legend({aside: "entry", cpu: "function", blocked: "system call", ready: "failed"});

	return card(nameOfEntries(entry), [colours, gantt.zoomOut],
		note(`Entry ${entry.entry}, pid ${entry.spell("pid")}, at ${entry.spell("seconds")} s: ` +
			`${entry.spell("cpu_ns")} of CPU, ${spellPlural(entry.macros, "step")}`),
		entry.marks && warning(`This entry is ${entry.marks}.`, entry.lost && ` Steps lost: ${entry.spell("lost")}.`),
		steps.length < entry.macros && warning(`This page holds ${spellPlural(steps.length, "step")} of this entry. ` +
			"txreport --table ea.trace prints them all."),
		el("div", {},
			el("div.step", {}, el("span"), gantt.ticks),
			el("div.step", {}, el("strong.clip", {}, `the ${entry.kind}`), el("div.lane", {}, gantt.entry.bar),
				el("span.number.note", {}, entry.spell("elapsed_ns"))),
			gantt.chart),
		el("div", {hidden: gantt.more.hidden}, gantt.more), gantt.output);
}

function tracesView() {
	const entries = chosenRows("ea.entries"), idOf = entry => `${entry.run}-${entry.entry}`;
	const chosen = entries.find(entry => idOf(entry) === setting("entry")) || entries[0];

	if (!chosen)
		return card("Traced entries", null, note("No entry of the chosen action was traced."));

	const list = el("div.choices", {id: "entries"});
	const more = inBatches(list, entries, Math.max(200, entries.indexOf(chosen) + 1), entry => button(
		[el("span.clip", {}, nameOfEntries(entry)), el("span.muted.number", {}, entry.spell("elapsed_ns"))],
		() => location.hash = link({view: "traces", entry: idOf(entry)}),
		{id: "entry-" + idOf(entry), "aria-pressed": String(entry === chosen)}));
	return [
		el("div.split", {}, card("Traced entries", null, list, more, cutWarning("ea.entries")), entryCard(chosen)),
		tableCard("ea.averages"),
	];
}
