/* Spells numbers for people. */
/* exported spellCell, spellMark, spellCount, spellNs, spellBytes, spellShare, spellPlural */
"use strict";

const wholeNumbers = new Intl.NumberFormat("en", {maximumFractionDigits: 0});

function spellCount(count) {
	return wholeNumbers.format(count);
}

/* "1 page", "1,024 pages" */
function spellPlural(count, one, many = one + "s") {
	return `${spellCount(count)} ${count === 1 ? one : many}`;
}

/* Three significant digits, in the largest unit that keeps the number above 1. */
function spellInUnits(value, step, units) {
	let unit = 0;

	if (value === 0)
		return "0";
	for (; Math.abs(value) >= step - 0.5 && unit + 1 < units.length; unit++)
		value /= step;
	return `${Math.abs(value) >= 100 ? spellCount(value) : Number(value.toPrecision(3))} ${units[unit]}`;
}

function spellNs(ns) {
	return spellInUnits(ns, 1000, ["ns", "us", "ms", "s"]);
}

function spellBytes(bytes) {
	return spellInUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

function spellReal(real) {
	if (real > 0 && real < 0.005)
		return "<0.01";
	if (real < 0 && real > -0.005)
		return "0.00";
	return Math.abs(real) >= 1000 ? spellCount(real) : real.toFixed(2);
}

function spellShare(part, whole) {
	const percent = whole ? 100 * part / whole : 0;

	return percent > 0 && percent < 0.05 ? "<0.1%" : percent.toFixed(1) + "%";
}

/* By the letters of ../data.c. */
const spellers = {
	t: String,
	i: String,
	a: String,
	f: flag => flag ? "yes" : "no",
	c: spellCount,
	n: spellNs,
	b: spellBytes,
	d: ns => new Date(ns / 1e6).toISOString().replace("T", " ").replace(/\..*/, " UTC"),
	r: spellReal,
	s: seconds => seconds.toFixed(6),
	p: percent => spellReal(percent) + "%",
};

const lowerBounds = {1: "c", 2: "n", 3: "b", 4: "r"};

/* A capital letter marks an estimate, and a digit a lower bound. */
function spellMark(letter) {
	return lowerBounds[letter] ? ">=" : letter === letter.toLowerCase() ? "" : "~";
}

function spellCell(letter, value) {
	return value === null ? "–" : spellMark(letter) + spellers[lowerBounds[letter] || letter.toLowerCase()](value);
}
