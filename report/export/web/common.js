// What both pages share. Text from a trace reaches the document through textContent alone.
"use strict";

/** @param {number} ns */
function formatDuration(ns) {
    const size = Math.abs(ns);
    /** @type {[number, string]} */
    const [unit, name] = size >= 1e9 ? [1e9, "s"] : size >= 1e6 ? [1e6, "ms"] : size >= 1e3 ? [1e3, "µs"] : [1, "ns"];
    const digits = unit === 1 || size >= 100 * unit ? 0 : size >= 10 * unit ? 1 : 2;
    return `${(ns / unit).toFixed(digits)} ${name}`;
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
    return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @param {number} count */
function formatCount(count) {
    return count.toLocaleString("en-US");
}

/**
 * Drops template arguments from the inside out, then the end, until the name fits.
 * @param {string} name @param {number} columns
 */
function fitName(name, columns) {
    if (columns < 3) {
        return "";
    }
    for (let shorter; name.length > columns && (shorter = name.replace(/<[^<>]*>/g, "‹›")) !== name; ) {
        name = shorter;
    }
    return name.length > columns ? `${name.slice(0, columns - 1)}…` : name;
}

/**
 * Plain text in any letter case, or a regular expression where the text is one.
 * @param {string} query @returns {(text: string) => boolean}
 */
function matcherFor(query) {
    const plain = query.toLowerCase();
    try {
        const pattern = new RegExp(query, "i");
        return (text) => text.toLowerCase().includes(plain) || pattern.test(text);
    } catch {
        return (text) => text.toLowerCase().includes(plain);
    }
}

/** The index of the first of the ascending `values` that is at least `wanted`.
 * @param {ArrayLike<number>} values @param {number} wanted */
function lowerBound(values, wanted) {
    let low = 0;
    for (let high = values.length; low < high; ) {
        const middle = (low + high) >>> 1;
        if (values[middle] < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function inputById(id) {
    return /** @type {HTMLInputElement} */ (byId(id));
}

function embeddedData() {
    return JSON.parse(byId("data").textContent ?? "");
}

/** Wires the search box, and the keys: / to search and Escape to undo.
 * @param {FlameGraph} graph @param {() => void} reset */
function connectSearch(graph, reset) {
    const box = inputById("search");
    box.addEventListener("input", () => graph.search(box.value));
    window.addEventListener("keydown", (event) => {
        const typing = event.target instanceof HTMLInputElement;
        if ((event.key === "/" && !typing) || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
            event.preventDefault();
            box.select();
            box.focus();
        } else if (event.key === "Escape") {
            box.value = "";
            box.blur();
            graph.search("");
            reset();
        }
    });
}
