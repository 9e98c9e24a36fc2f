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

/** @param {number} bytes */
function formatSize(bytes) {
    const power = Math.min(Math.max(Math.floor(Math.log2(bytes) / 10), 0), 4);
    const size = bytes / 1024 ** power;
    return `${size.toFixed(!power || size >= 100 ? 0 : size >= 10 ? 1 : 2)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** `counter` names a counter or an aggregate, and is empty for CPU time and waits.
 * @typedef {{unit: "ns" | "bytes" | "count", counter: string}} Measure */

/** @param {Measure} measure @returns {(weight: number) => string} */
function formatterOf({ unit, counter }) {
    return unit === "count" ? (events) => `${formatCount(events)} ${counter}` : unit === "bytes" ? formatSize : formatDuration;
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
 * Which of the things a query finds. Each thing has a name, which a query in double quotes must equal, and a text
 * in which any other query is looked for, in any letter case. Names are full of brackets and stars, so a query counts
 * as a regular expression only if no text contains it.
 * @template T
 * @param {string} query @param {T[]} things @param {(thing: T) => string[]} namesOf @param {(thing: T) => string} textOf
 * @returns {boolean[]}
 */
function matchEach(query, things, namesOf, textOf) {
    if (/^".*"$/s.test(query)) {
        return things.map((thing) => namesOf(thing).includes(query.slice(1, -1)));
    }
    const plain = query.toLowerCase();
    const found = things.map((thing) => textOf(thing).toLowerCase().includes(plain));
    if (found.includes(true)) {
        return found;
    }
    try {
        const pattern = new RegExp(query, "i");
        return things.map((thing) => pattern.test(textOf(thing)) || namesOf(thing).some((name) => pattern.test(name)));
    } catch {
        return found;
    }
}

/** @param {string} name @returns {string} a query that finds that name and no other */
function exactQuery(name) {
    return `"${name}"`;
}

/** @param {[string, string]} frame */
function qualifiedName([name, module]) {
    return module ? `${module}!${name}` : name;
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

/** Wires the search box, the reset button, and the keys: / to search and Escape to start again.
 * @param {FlameGraph} graph @param {() => void} resetPage */
function connectSearch(graph, resetPage) {
    const box = inputById("search");
    const reset = () => {
        box.value = "";
        graph.reset();
        resetPage();
        window.scrollTo(0, 0);
    };
    box.addEventListener("input", () => graph.search(box.value));
    byId("reset").addEventListener("click", reset);
    window.addEventListener("keydown", (event) => {
        const typing = event.target instanceof HTMLInputElement;
        if ((event.key === "/" && !typing) || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
            event.preventDefault();
            box.select();
            box.focus();
        } else if (event.key === "Escape") {
            if (typing) {
                event.target.blur();
            }
            reset();
        }
    });
}
