/* Lets the pointer and the arrow keys move over a chart's marks, and says what each one stands for. */
/* exported Explorer, readout, hideTip */
/* global el */
"use strict";

const tip = document.getElementById("tip");
const directions = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

function showTip(text, {clientX, clientY}) {
	const gap = 14, room = document.documentElement.clientWidth;

	tip.textContent = text;
	tip.hidden = false;
	tip.style.left = "0";
	tip.style.left = Math.max(0, Math.min(clientX + gap, room - tip.offsetWidth - gap)) + "px";
	tip.style.top = clientY + (clientY + gap + tip.offsetHeight < innerHeight ? gap : -gap - tip.offsetHeight) + "px";
}

function hideTip() {
	tip.hidden = true;
}

/* The line that an explorer writes to, which screen readers speak. */
function readout(hint) {
	return el("p.readout.pinned", {"aria-live": "polite"}, hint);
}

/* The nearest mark on the screen in a direction, and best of all straight ahead. */
function nearestMark(marks, from, [dx, dy]) {
	const origin = from.element.getBoundingClientRect();
	let best = null, least = Infinity;

	for (const mark of marks) {
		const box = mark.element.getBoundingClientRect(), x = box.left - origin.left, y = box.bottom - origin.bottom;
		const ahead = x * dx + y * dy, distance = ahead + 4 * Math.abs(x * dy + y * dx);

		if (ahead > 0.5 && distance < least)
			[best, least] = [mark, distance];
	}
	return best;
}

/*
 * A mark is any object with an `element` inside the chart. `describe` gives its lines of text. `neighbour` says where
 * an arrow key leads. `activate` takes a click or Enter, and `reset` takes Escape.
 */
class Explorer {
	constructor(chart, label, output, {describe, neighbour = nearestMark, activate = () => {}, reset = () => {}}) {
		Object.assign(this, {output, describe, neighbour, activate, reset, marks: new Map(), current: null});
		chart.tabIndex = 0;
		chart.setAttribute("role", "application");
		chart.setAttribute("aria-label", `${label}. The arrow keys move within it.`);
		chart.onkeydown = event => this.press(event);
		chart.onmouseleave = hideTip;
		chart.onmousemove = event => {
			const mark = this.markAt(event.target);

			if (mark)
				showTip(this.linesOf(mark).join("\n"), event);
			else
				hideTip();
		};
		chart.onclick = event => {
			const mark = this.markAt(event.target);

			if (mark && !event.target.closest("a")) {
				this.moveTo(mark);
				this.activate(mark);
			}
		};
	}

	/* Returns the mark's element. */
	add(mark) {
		this.marks.set(mark.element, mark);
		return mark.element;
	}

	clear() {
		this.marks.clear();
		this.current = null;
	}

	markAt(element) {
		return element && (this.marks.get(element) || this.markAt(element.parentElement));
	}

	linesOf(mark) {
		return this.describe(mark).filter(Boolean);
	}

	moveTo(mark) {
		if (this.current)
			this.current.element.classList.remove("current");
		this.current = mark;
		mark.element.classList.add("current");
		this.output.textContent = this.linesOf(mark).join(" · ");
	}

	press(event) {
		const direction = directions[event.key], marks = [...this.marks.values()];

		if (event.altKey || event.ctrlKey || event.metaKey || !marks.length)
			return;
		if (direction) {
			this.moveTo(this.current ? this.neighbour(marks, this.current, direction) || this.current : marks[0]);
			this.current.element.scrollIntoView({block: "nearest"});
		} else if (event.key === "Enter" && this.current) {
			this.activate(this.current);
		} else if (event.key === "Escape") {
			this.reset();
		} else {
			return;
		}
		hideTip();
		event.preventDefault();
	}
}
