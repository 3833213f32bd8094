/* Search boxes, whose text is a setting of the address. */
/* exported searchBox, searchTest */
/* global el, setting, remember */
"use strict";

/* So that 11869 finds 11,869, and spaces count only between words. */
function plainText(text) {
	return text.toLowerCase().replace(/(\d),(?=\d{3})/g, "$1").replace(/\s+/g, " ").trim();
}

/* A function that tests text against the setting, or null if that is empty. "/pattern/" is an expression. */
function searchTest(name) {
	const typed = (setting(name) || "").trim(), words = plainText(typed), pattern = /^\/(.+)\/$/.exec(typed);
	const holdsWords = text => plainText(text).includes(words);

	try {
		const expression = pattern && new RegExp(pattern[1], "i");

		/* A path such as /api/ is text as well. */
		return !words ? null : expression ? text => expression.test(text) || holdsWords(text) : holdsWords;
	} catch (error) {
		return holdsWords;
	}
}

/* Calls `onsearch` at each change. The history gets one step for a search, and not one for each letter. */
function searchBox(label, name, onsearch) {
	let typing = false;

	return el("input", {
		type: "search", id: name, placeholder: label, "aria-label": label, value: setting(name),
		onblur: () => typing = false,
		oninput: ({target}) => {
			remember({[name]: target.value || null}, typing);
			typing = true;
			onsearch();
		},
	});
}
