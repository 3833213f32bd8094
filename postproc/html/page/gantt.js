/* The entries that EA traced, each as a Gantt chart of its macros and functions. */
/* exported tracesView, GanttChart */
/* global el, fill, card, note, warning, legend, button, percent, colour, inBatches, setting, choose, link, rowsOf */
/* global chosenRows, largest, nameOfEntries, sourcePlace, cutWarning, tableCard, Explorer, readout, xTick */
/* global remember, staleSettings, spellNs, spellPlural, spellClock */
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

/* A step's label, and the colour of its bar. */
function drawStep({step, ending, name, isCall}) {
	const failed = ending && ending.error;

	return {depth: step.nest, fill: failed ? "ready" : isCall ? "cpu" : "blocked", label: el("span.mono", {}, name, " ",
		failed && el("span.failed", {}, failed + " "), el("span.muted", {}, step.parameters))};
}

/*
 * Bars on one axis of time, each on a line under its label. `spans` have a `start` and a `length`. One that is
 * `spread` took only some of that time, and its `figure` says how much. `draw` gives a span's depth,
 * fill and label, and `describe` its lines of text.
 */
class GanttChart {
	constructor(entry, spans, {draw, describe}) {
		Object.assign(this, {spans, draw});
		this.whole = {
			start: Math.min(0, -largest(this.spans, span => -span.start)),
			end: Math.max(1, entry.elapsed_ns, largest(this.spans, span => span.start + span.length)),
		};
		/* A read that waited for the request began long before it, and would squeeze the rest. */
		this.whole.start = Math.max(this.whole.start, -this.whole.end / 10);
		this.window = this.whole;
		this.entry = {start: 0, length: entry.elapsed_ns, bar: el("div.mark", {style: {"--fill": colour("muted")}})};
		this.ticks = el("div.axis");
		this.chart = el("div.steps");
		this.output = readout("Click a step to zoom. Arrow keys move, Enter zooms, and Escape zooms out.");
		this.zoomOut = button("Zoom out", () => this.zoom(this.whole));
		this.explorer = new Explorer(this.chart, "Gantt chart", this.output, {
			describe,
			activate: ({start, length}) => length && this.zoom({start, end: start + length}),
			reset: () => this.zoom(this.whole),
		});
		this.more = inBatches(this.chart, this.spans, 100, span => this.drawSpan(span));
		this.more.addEventListener("click", () => this.showDrawn());
		this.showDrawn();
		this.showSetting();
	}

	zoom(range) {
		remember({zoom: range === this.whole ? null : `${range.start} to ${range.end}`});
		this.show(range);
	}

	showSetting() {
		const [start, end] = (setting("zoom") || "").split(" to ").map(Number);

		if (end > start && start < this.whole.end && end > this.whole.start)
			this.show({start, end});
		else if (setting("zoom") !== null)
			staleSettings.set("zoom", setting("zoom"));
	}

	/* The axis, a line for the whole, and the steps. */
	elements(name, elapsed) {
		return [
			el("div", {},
				el("div.step", {}, el("span"), this.ticks),
				el("div.step", {}, el("strong.clip", {}, name), el("div.lane", {}, this.entry.bar),
					el("span.number.note", {}, elapsed)),
				this.chart),
			el("div", {hidden: this.more.hidden}, this.more), this.output];
	}

	/* While only the first steps are drawn, the axis ends with them. */
	showDrawn() {
		const drawn = this.spans.filter(span => span.bar), {start} = this.whole;
		const end = largest(drawn, span => span.start + (span.isCall ? 0 : span.length));

		this.show(drawn.length < this.spans.length && end > start ? {start, end} : this.whole);
	}

	drawSpan(span) {
		const {depth, fill: name, label} = this.draw(span);

		span.bar = el(span.spread ? "div.mark.spread" : "div.mark", {style: {"--fill": colour(name)}});
		span.element = el("div.step", {},
			el("span.label", {style: {"padding-left": 12 * Math.min(depth, 20) + "px"}}, label),
			el("div.lane", {}, span.bar),
			el("span.number.note", {}, span.figure || (span.length === null ? "–" : spellNs(span.length))));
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
	const gantt = new GanttChart(entry, spansOf(entry, steps), {draw: drawStep, describe: describeSpan});
	const colours = legend({cpu: "function", blocked: "system call", ready: "failed"});

	return card(nameOfEntries(entry), [colours, gantt.zoomOut],
		note(`Entry ${entry.entry}, pid ${entry.spell("pid")}, at ${entry.spell("seconds")} s ` +
			`(${spellClock(entry.seconds)}): ${entry.spell("cpu_ns")} of CPU, ${spellPlural(entry.macros, "step")}`),
		entry.marks && warning(`This entry is ${entry.marks}.`, entry.lost && ` Steps lost: ${entry.spell("lost")}.`),
		steps.length < entry.macros && warning(`This page holds ${spellPlural(steps.length, "step")} of this entry. ` +
			"txreport --table ea.trace prints them all."),
		gantt.elements(`the ${entry.kind}`, entry.spell("elapsed_ns")));
}

function tracesView() {
	const entries = chosenRows("ea.entries"), idOf = entry => `${entry.run}-${entry.entry}`;
	const chosen = choose("entry", entries, idOf) || entries[0];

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
