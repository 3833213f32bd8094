/* Shows any table, to be sorted and searched, and the view that lists them all. */
/* exported tableCard, tablesView */
/* global el, fill, card, note, button, searchBox, percent, inBatches, report, setting, link, tableNamed, chosenRows */
/* global largest, allActionsBadge, cutWarning, spellCount */
"use strict";

function headingOf(column) {
	return column.heading || column.name.replace(/_ns$/, "").replace(/_/g, " ").toUpperCase();
}

function isNumeric(column, rows) {
	return rows.some(row => !"tf".includes(row.typeOf(column.name)));
}

/* Splits the columns that the text report has into those worth a column and those on which all rows agree. */
function arrangeColumns(table, rows) {
	const useful = table.columns.filter(column => column.heading !== null && !column.line &&
		(!column.sparse || rows.some(row => row[column.name])));
	const agrees = column => (column.common || column.group) && rows.length > 1 &&
		rows.every(row => row[column.name] === rows[0][column.name]);

	return {shown: useful.filter(column => !agrees(column)), common: useful.filter(agrees)};
}

/* A function that draws a row's cell in that column. */
function cellDrawer(table, column, rows) {
	const place = table.columns.indexOf(column), before = table.columns[place - 1], after = table.columns[place + 1];
	const most = column.bar && largest(rows, row => row[column.name]), numeric = isNumeric(column, rows);

	return row => {
		const text = row.spell(column.name) + (after && after.line && row[after.name] ? ":" + row[after.name] : "");

		if (most)
			return el("td.number.share", {style: {"--share": percent(row[column.name] / most)}}, text);
		if (numeric)
			return el("td.number", {}, text);
		if (column.prose && !column.stack)
			return el("td.prose", {}, text);

		/* The ends of paths and stacks say most. */
		const longest = 52, short = (column.path || column.stack) && text.length > longest;
		const style = before && before.depth ? {"padding-left": 8 + 14 * row[before.name] + "px"} : {};
		return el("td.clip", {title: text.length > longest / 2 && text, style},
			short ? "…" + text.slice(-longest) : text);
	};
}

/* What is unknown comes last in either direction. */
function sortRows(rows, {column, sign}) {
	const keyOf = row => "ai".includes(row.typeOf(column.name)) ? BigInt(row[column.name]) : row[column.name];
	const known = rows.filter(row => row[column.name] !== null).map(row => ({row, key: keyOf(row)}));

	known.sort((a, b) => sign * ((a.key > b.key) - (a.key < b.key)));
	return [...known.map(({row}) => row), ...rows.filter(row => row[column.name] === null)];
}

function uprightTable(columns, rows) {
	return el("div.scroller", {}, el("table", {}, el("tbody", {}, columns.map(column => el("tr", {},
		el("th", {scope: "row"}, headingOf(column)),
		rows.map(row => el("td.prose", {}, row.spell(column.name))))))));
}

/* `choice` has the `test` that rows must pass and their `order`, which a click on a heading changes. */
function sortableTable(table, columns, rows, choice, firstRows) {
	const body = el("tbody"), foot = el("div"), drawers = columns.map(column => cellDrawer(table, column, rows));
	const passing = rows.filter(row => !choice.test || columns.some(column => choice.test(row.spell(column.name))));
	const drawRows = () => {
		headings.forEach((heading, place) => {
			if (choice.order && choice.order.column === columns[place])
				heading.setAttribute("aria-sort", choice.order.sign > 0 ? "ascending" : "descending");
			else
				heading.removeAttribute("aria-sort");
		});
		fill(foot, passing.length ? null : note("No row matches."),
			inBatches(body, choice.order ? sortRows(passing, choice.order) : passing, firstRows,
				row => el("tr", {}, drawers.map(draw => draw(row)))));
	};
	const headings = columns.map(column => {
		const numeric = isNumeric(column, rows);

		return el(numeric ? "th.number" : "th", {scope: "col"}, button(headingOf(column), () => {
			const again = choice.order && choice.order.column === column;

			choice.order = {column, sign: again ? -choice.order.sign : numeric ? -1 : 1};
			drawRows();
		}, {title: `Sort by ${column.name}`}));
	});

	drawRows();
	return [el("div.scroller", {}, el("table", {}, el("thead", {}, el("tr", {}, headings)), body)), foot];
}

/* A card for the table of that name; null if it has no rows. */
function tableCard(name, firstRows = 12) {
	const table = tableNamed(name), rows = chosenRows(name);

	if (!rows.length)
		return null;

	const choice = {test: null, order: null, everyColumn: false}, content = el("div");
	const draw = () => {
		const {shown, common} = choice.everyColumn ? {shown: table.columns, common: []} : arrangeColumns(table, rows);

		fill(content, el("div.bar-of-tools", {}, common.filter(column => rows[0][column.name] !== null).map(column =>
			el("span.badge.clip", {}, `${headingOf(column).toLowerCase()} ${rows[0].spell(column.name)}`))),
		table.upright ? uprightTable(shown, rows) : sortableTable(table, shown, rows, choice, firstRows));
	};
	const search = !table.upright && searchBox("Search rows", "search-" + name, test => {
		choice.test = test;
		draw();
	});
	const everyColumn = button("All columns", () => {
		choice.everyColumn = !choice.everyColumn;
		everyColumn.setAttribute("aria-pressed", choice.everyColumn);
		draw();
	}, {"aria-pressed": "false"});
	const section = card(table.title, [rows[0].action === undefined && allActionsBadge(), search, everyColumn],
		table.legend && note(table.legend), content, table.remarks.map(remark => note(remark)), cutWarning(name));

	section.classList.add("table");
	section.dataset.table = name;
	draw();
	return section;
}

function tablesView() {
	const tables = report.tables.filter(table => table.total);
	const chosen = tables.find(table => table.name === setting("table")) || tables[0];
	const choices = tables.map(table => button(
		[el("span.mono.clip", {}, table.name), el("span.muted", {}, spellCount(table.total))],
		() => location.hash = link({view: "tables", table: table.name}),
		{id: "table-" + table.name, "aria-pressed": String(table === chosen)}));

	return el("div.split", {}, card("Tables", null, el("div.choices", {id: "tables"}, choices)),
		(chosen && tableCard(chosen.name, 50)) || card("No rows", null, note("Nothing here is of the chosen action.")));
}
