/* The report's data. */
/* exported report, tableNamed, rowsOf, chosenRows, groupBy, sum, largest, allActions, nameOfEntries */
/* exported mainCohorts, allActionsBadge, cutWarning, sourcePlace, spellClock, markOf, programOf */
/* global el, warning, setting, spellCell, spellCount, spellMark */
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);

function tableNamed(name) {
	return [...report.tables, ...report.charts].find(table => table.name === name);
}

/* A table's rows, as objects with a property for each column, and with spell(column) and typeOf(column). */
function rowsOf(name) {
	const table = tableNamed(name);

	if (table && !table.objects) {
		const places = new Map(table.columns.map((column, place) => [column.name, place]));
		const methods = {
			typeOf(column) {
				return this.letters[places.get(column)];
			},
			spell(column) {
				return spellCell(this.typeOf(column), this[column]);
			},
		};

		table.objects = table.rows.map(([letters, ...cells]) => {
			const row = Object.assign(Object.create(methods), {letters});

			table.columns.forEach((column, place) => row[column.name] = cells[place]);
			return row;
		});
	}
	return table ? table.objects : [];
}

/* The rows of the chosen action; all of them if none is chosen, or if the table does not tell actions apart. */
function chosenRows(name) {
	const action = setting("action");

	return rowsOf(name).filter(row => action === null || row.action === undefined || row.action === action);
}

/* The chosen rows of rc.actions that have actions; where none has, those of processes and threads. */
function mainCohorts() {
	const rows = chosenRows("rc.actions"), transactions = rows.filter(row => row.action !== null);

	return transactions.length ? transactions : rows;
}

function allActions() {
	const rows = ["rc.actions", "ei.actions", "ma.actions", "ea.entries", "compare.actions", "code.totals",
		"code.waits"].flatMap(rowsOf);

	return [...new Set(rows.map(row => row.action).filter(Boolean))].sort();
}

/* Marks figures that the choice of an action does not change. */
function allActionsBadge() {
	const title = "For one action, write the report with txreport --action";

	return setting("action") !== null && el("span.badge", {title}, "all actions");
}

/* Says what the page lacks of those tables. */
function cutWarning(...names) {
	return names.map(tableNamed).filter(table => table && table.total > table.rows.length).map(table =>
		warning(`This page holds ${spellCount(table.rows.length)} of the ${spellCount(table.total)} rows of ` +
			`${table.name}. txreport --table ${table.name} prints them all.`));
}

/* The time of day in UTC, so many seconds into the run; "" if the tape has lost its date. */
function spellClock(seconds, decimals = 3) {
	const [, started] = report.date, moment = new Date(started / 1e6 + 1e3 * seconds);

	if (started === null || isNaN(moment))
		return "";
	return moment.toISOString().split("T")[1].slice(0, decimals ? 9 + decimals : 8);
}

/* What goes before a sum of that column: the mark of any row that is not exact. */
function markOf(rows, column) {
	const marks = rows.map(row => spellMark(row.typeOf(column)));

	return marks.includes("~") ? "~" : marks.find(Boolean) || "";
}

/* A row's program, where the report's actions belong to several; otherwise "". */
function programOf(row) {
	report.programs = report.programs || new Set(["rc.actions", "ei.actions", "requests"].flatMap(rowsOf)
		.filter(other => other.action !== null).map(other => other.program));
	return report.programs.size > 1 ? row.program || "unknown" : "";
}

/* What a row with a kind, a program and an action is about. */
function nameOfEntries(row) {
	return row.action || `${row.program || "unknown"} (${row.kind})`;
}

/* "log.c:88", or "" if the row has no file. */
function sourcePlace(row) {
	return row.file ? row.file.split("/").pop() + (row.line ? ":" + row.line : "") : "";
}

/* A map from each key to its items, in the order that they came. */
function groupBy(items, keyOf) {
	const groups = new Map();

	for (const item of items) {
		const key = keyOf(item);

		if (!groups.has(key))
			groups.set(key, []);
		groups.get(key).push(item);
	}
	return groups;
}

function sum(items, valueOf) {
	return items.reduce((total, item) => total + valueOf(item), 0);
}

function largest(items, valueOf) {
	return items.reduce((most, item) => Math.max(most, valueOf(item)), -Infinity);
}
