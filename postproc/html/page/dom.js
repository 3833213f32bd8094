/* Builds elements. Strings only ever become text nodes and attribute values, so no name is taken for markup. */
/* exported el, svg, fill, card, note, warning, legend, button, percent, colour, inBatches */
/* global spellCount */
"use strict";

function isPresent(child) {
	return child instanceof Node || (typeof child === "string" && child !== "");
}

/* Replaces an element's children. They may be nested in arrays; anything but nodes and text is left out. */
function fill(element, ...children) {
	element.replaceChildren();
	for (const child of children.flat(Infinity).filter(isPresent))
		element.append(child);
	return element;
}

/* `attributes` may hold `style`, as an object, and handlers such as `onclick`. False and null set nothing. */
function dress(element, classes, attributes) {
	if (classes.length)
		element.setAttribute("class", classes.join(" "));
	for (const [name, value] of Object.entries(attributes)) {
		if (name === "style")
			Object.entries(value).forEach(([property, setting]) => element.style.setProperty(property, setting));
		else if (typeof value === "function")
			element[name] = value;
		else if (value !== false && value !== null)
			element.setAttribute(name, value);
	}
	return element;
}

/* el("p.note.mono", {title: "a title"}, "its text") */
function el(selector, attributes = {}, ...children) {
	const [tag, ...classes] = selector.split(".");

	return fill(dress(document.createElement(tag), classes, attributes), children);
}

function svg(selector, attributes = {}, ...children) {
	const [tag, ...classes] = selector.split(".");

	return fill(dress(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes), children);
}

function percent(fraction) {
	return 100 * fraction + "%";
}

/* One of theme.css's colours, or `share` of it mixed with another. */
function colour(name, share, other) {
	return other ? `color-mix(in oklab, var(--${name}) ${percent(share)}, var(--${other}))` : `var(--${name})`;
}

/* `tools` stand to the right of the title. */
function card(title, tools, ...children) {
	return el("section.card", {}, el("div.bar-of-tools", {}, el("h2", {}, title), tools), children);
}

function note(...children) {
	return el("p.note", {}, children);
}

function warning(...children) {
	return el("p.warning", {}, children);
}

/* `labels` has the words for each colour's name. */
function legend(labels) {
	return el("div.legend", {}, Object.entries(labels).map(([name, label]) =>
		el("span", {}, el("i", {style: {"--fill": colour(name)}}), label)));
}

function button(label, onclick, attributes = {}) {
	return el("button", {type: "button", onclick, ...attributes}, label);
}

/* Draws the first `count` items into `parent`, and returns a button that draws more for as long as there are any. */
function inBatches(parent, items, count, draw) {
	let drawn = 0;
	const drawUpTo = limit => {
		for (; drawn < Math.min(limit, items.length); drawn++)
			parent.append(...[draw(items[drawn])].flat(Infinity).filter(isPresent));
		more.textContent = `Show more (${spellCount(items.length - drawn)} left)`;
		more.hidden = drawn === items.length;
	};
	const more = button("", () => drawUpTo(drawn + 10 * count), {class: "more"});

	parent.replaceChildren();
	drawUpTo(count);
	return more;
}
