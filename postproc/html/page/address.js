/*
 * What the page shows is in its address, as in "#view=flame&action=GET", so that a link, a reload and the back button
 * all return to it.
 */
/* exported setting, link, amended, remember, choose, staleSettings, followAddress */
"use strict";

/* A change of one of these is a move to another place, which begins at its top. */
const placeSettings = ["view", "table", "function", "entry", "request", "layer"];

/* Those that the address has, and that name nothing on this page. Drawing a view fills it. */
const staleSettings = new Map();

function settingsIn(hash) {
	return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}

/* Null if the address has none, or a stale one. */
function setting(name) {
	return staleSettings.has(name) ? null : new URLSearchParams(location.hash.slice(1)).get(name);
}

/* The candidate whose key the setting is. If none has it, the setting is stale, and this gives undefined. */
function choose(name, candidates, keyOf = candidate => candidate) {
	const value = setting(name), chosen = value === null ? undefined : candidates.find(one => keyOf(one) === value);

	if (value !== null && chosen === undefined)
		staleSettings.set(name, value);
	return chosen;
}

/* The address of a view with those settings, and with the chosen action unless they name one or null. */
function link(settings) {
	const all = Object.entries({action: setting("action"), ...settings});

	return "#" + new URLSearchParams(all.filter(([, value]) => value !== null && value !== undefined));
}

/* This address with some settings changed, and without its stale ones. */
function amended(changes) {
	const kept = Object.entries(settingsIn(location.hash)).filter(([name]) => !staleSettings.has(name));

	return link({...Object.fromEntries(kept), ...changes});
}

/* Records a change that the view has drawn itself. With `replace`, the back button does not stop at the old state. */
function remember(changes, replace = false) {
	const address = amended(changes);

	Object.keys(changes).forEach(name => staleSettings.delete(name));
	if (address !== location.hash)
		history[replace ? "replaceState" : "pushState"]({visited: true}, "", address);
	document.body.dataset.drawn = location.hash;
}

/* Calls `draw` now, and whenever the address changes. */
function followAddress(draw) {
	const scrolls = new Map();
	const redraw = () => {
		const left = document.body.dataset.drawn || "", [before, now] = [left, location.hash].map(settingsIn);

		scrolls.set(left, scrollY);
		staleSettings.clear();
		draw();
		if (history.state && scrolls.has(location.hash))
			scrollTo(0, scrolls.get(location.hash));
		else if (placeSettings.some(name => before[name] !== now[name]))
			scrollTo(0, 0);
		history.replaceState({visited: true}, "");
		document.body.dataset.drawn = location.hash;
	};

	history.scrollRestoration = "manual";
	addEventListener("hashchange", redraw);
	redraw();
}
