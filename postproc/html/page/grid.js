/* Shows any table, to be sorted and searched, and the view that lists them all. */
/* exported tableCard, tablesView */
/* global el, fill, card, note, button, searchBox, searchTest, percent, inBatches, report, choose, link */
/* global remember, tableNamed, chosenRows, largest, sum, allActionsBadge, cutWarning, requestLink, spellCount */
/* global spellClock */
"use strict";

const widestText = 40; /* in letters: a column with more gets no more of the spare room */

function headingOf(column) {
	return column.heading || column.name.replace(/_ns$/, "").replace(/_/g, " ").toUpperCase();
}

function isNumeric(column, rows) {
	return rows.some(row => !"tf".includes(row.typeOf(column.name)));
}

/* Sentences have a line of their own under their row, so that they push no figure out of view. */
function isProse(column) {
	return column.prose || column.lines;
}

/* Splits the columns that the text report has into those worth a column and those on which all rows agree. */
function arrangeColumns(table, rows) {
	const useful = table.columns.filter(column => column.heading !== null && !column.line &&
		(!column.sparse || rows.some(row => row[column.name])));
	const agrees = column => (column.common || column.group) && rows.length > 1 &&
		rows.every(row => row[column.name] === rows[0][column.name]);

	return {shown: useful.filter(column => !agrees(column)), common: useful.filter(agrees)};
}

/* A function that gives a row's text in that column, all of it, as a search sees it. */
function cellSpeller(table, column) {
	const after = table.columns[table.columns.indexOf(column) + 1];
	const isMoment = table.name !== "run" && /^(from_|first_|last_)?seconds$/.test(column.name);

	return row => {
		const text = row.spell(column.name), value = row[column.name];

		if (isMoment && value !== null && spellClock(value))
			return `${text}\n${spellClock(value)}`;
		if (column.stack)
			return text.replace(/;/g, " > ");
		return after && after.line && row[after.name] ? `${text}:${row[after.name]}` : text;
	};
}

/* A function that draws a row's cell in that column. */
function cellDrawer(table, column, rows) {
	const before = table.columns[table.columns.indexOf(column) - 1], spell = cellSpeller(table, column);
	const most = column.bar && largest(rows, row => row[column.name]), numeric = isNumeric(column, rows);

	return row => {
		const text = spell(row), href = column.name === "entry" && requestLink(row);

		if (most)
			return el("td.number.share", {style: {"--share": percent(row[column.name] / most)}}, text);
		if (numeric)
			return el("td.number", {}, href ? el("a", {href}, text) : text);

		const style = before && before.depth ? {"padding-left": 8 + 14 * Math.min(row[before.name], 12) + "px"} : {};
		/* The end of a path says most. */
		return el(column.path ? "td.clip.path" : column.wraps ? "td.wraps" : "td.clip", {title: text, style},
			el("bdi", {}, text));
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

/* The figures take the room that they need, and the columns of text divide the rest by their `lengths`. */
function fitColumns(element, headings, lengths) {
	const room = element.parentElement.clientWidth;

	element.classList.remove("fitted");
	headings.forEach(heading => heading.style.width = "");
	if (element.offsetWidth <= room)
		return;

	const spare = room - sum(headings.filter((_, place) => !lengths[place]), heading => heading.offsetWidth);
	const perLetter = Math.max(0, spare) / sum(lengths, length => length);

	element.classList.add("fitted");
	headings.forEach((heading, place) => heading.style.width = lengths[place] ? perLetter * lengths[place] + "px" : "");
}

/* One table's card. Its search, its order and whether it has every column are settings, named after the table. */
class Grid {
	constructor(table, rows, firstRows) {
		Object.assign(this, {table, rows, firstRows, content: el("div")});
		[this.search, this.sort, this.columns] = ["search", "sort", "columns"].map(name => `${name}-${table.name}`);
		this.draw();
	}

	hasEveryColumn() {
		return Boolean(choose(this.columns, ["all"]));
	}

	order() {
		const orders = this.table.columns.flatMap(column => [{column, sign: 1}, {column, sign: -1}]);

		return choose(this.sort, orders, ({column, sign}) => (sign < 0 ? "-" : "") + column.name);
	}

	draw() {
		const {table, rows} = this;
		const {shown, common} = this.hasEveryColumn() ? {shown: table.columns, common: []}
			: arrangeColumns(table, rows);
		const badges = common.filter(column => rows[0][column.name] !== null)
			.map(column => `${headingOf(column).toLowerCase()} ${rows[0].spell(column.name)}`);

		fill(this.content, el("div.bar-of-tools", {}, badges.map(badge => el("span.badge.clip", {}, badge))),
			table.upright ? uprightTable(shown, rows) : this.sortableTable(shown, this.passingRows(shown, badges)));
	}

	/* A search may be for one cell's text, for several cells in a row, or for a badge, which is true of all rows. */
	passingRows(columns, badges) {
		const test = searchTest(this.search), spellers = columns.map(column => cellSpeller(this.table, column));
		const passes = texts => texts.some(test) || test(texts.join(" "));

		return !test || badges.some(test) ? this.rows
			: this.rows.filter(row => passes(spellers.map(spell => spell(row))));
	}

	heading(column, order) {
		const numeric = isNumeric(column, this.rows), sign = order && order.column === column ? order.sign : 0;
		const id = `${this.sort}-${column.name}`;
		const sortBy = () => {
			remember({[this.sort]: ((sign ? sign > 0 : numeric) ? "-" : "") + column.name});
			this.draw();
			document.getElementById(id).focus();
		};

		return el(numeric ? "th.number" : "th",
			{scope: "col", "aria-sort": sign !== 0 && (sign > 0 ? "ascending" : "descending")},
			button(headingOf(column), sortBy, {id, title: `Sort by ${column.name}`}));
	}

	sortableTable(shown, passing) {
		const order = this.order(), columns = shown.filter(column => !isProse(column)), body = el("tbody");
		const drawers = columns.map(column => cellDrawer(this.table, column, this.rows));
		const sentences = shown.filter(isProse).map(column => [column, cellSpeller(this.table, column)]);
		const headings = columns.map(column => this.heading(column, order));
		const lengths = columns.map(column => isNumeric(column, this.rows) ? 0 : Math.min(widestText,
			Math.max(6, largest(passing.slice(0, 200), row => row.spell(column.name).length))));
		const element = el("table", {}, el("thead", {}, el("tr", {}, headings)), body);
		const more = inBatches(body, order ? sortRows(passing, order) : passing, this.firstRows, row => [
			columns.length && el("tr", {}, drawers.map(draw => draw(row))),
			sentences.filter(([column]) => row[column.name] !== null).map(([, spell]) =>
				el(columns.length ? "tr.under" : "tr", {},
					el("td.prose", {colspan: columns.length || 1}, spell(row))))]);
		const ruler = el("div"), fit = () => element.isConnected && fitColumns(element, headings, lengths);

		/* It has no height, so fitting the table cannot set its observer off again. */
		new ResizeObserver(fit).observe(ruler);
		more.addEventListener("click", fit);
		return [ruler, el("div.scroller", {}, element), !passing.length && note("No row matches."), more];
	}
}

/* A card for the table of that name; null if it has no rows. */
function tableCard(name, firstRows = 12) {
	const table = tableNamed(name), rows = chosenRows(name);

	if (!rows.length)
		return null;

	const grid = new Grid(table, rows, firstRows);
	const everyColumn = button("All columns", () => {
		remember({[grid.columns]: grid.hasEveryColumn() ? null : "all"});
		everyColumn.setAttribute("aria-pressed", grid.hasEveryColumn());
		grid.draw();
	}, {"aria-pressed": String(grid.hasEveryColumn())});
	const section = card(table.title, [rows[0].action === undefined && allActionsBadge(),
		!table.upright && searchBox("Search rows", grid.search, () => grid.draw()), everyColumn],
	table.legend && note(table.legend), grid.content, table.remarks.map(remark => note(remark)), cutWarning(name));

	section.classList.add("table");
	section.dataset.table = name;
	return section;
}

function tablesView() {
	const tables = report.tables.filter(table => table.total);
	const chosen = choose("table", tables, table => table.name) || tables[0];
	const choices = tables.map(table => button(
		[el("span.mono", {}, table.name), el("span.muted", {}, spellCount(table.total))],
		() => location.hash = link({view: "tables", table: table.name}),
		{id: "table-" + table.name, "aria-pressed": String(table === chosen)}));

	return [el("div.chips", {}, choices),
		(chosen && tableCard(chosen.name, 50)) || card("No rows", null, note("Nothing here is of the chosen action."))];
}
