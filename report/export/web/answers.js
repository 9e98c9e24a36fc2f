// The rows of `sonde report` that the HTML page repeats. They cover the whole export, whatever is chosen on the page.
"use strict";

/**
 * Each has rows of a view's JSON, with every cell as text or null, since a captured number may be too large
 * for JavaScript.
 * @typedef {object} Answers
 * @property {Record<string, string | null>[]} values
 */

/** @param {string | null} ns */
function formatTimeCell(ns) {
    return ns === null ? "" : formatDuration(Number(ns));
}

/** @param {Answers} answers @param {(query: string) => void} filterCalls */
function showAnswers(answers, filterCalls) {
    const values = answers.values.filter(({ field }) => field !== null);
    fillList("values", values, (row) => {
        const capture = `${row.field}=${row.value}`;
        return {
            cells: [formatCount(Number(row.calls)), formatTimeCell(row.total_ns), `${row.function} ${capture}`],
            pick: () => filterCalls(capture.includes(", ") ? capture : exactQuery(capture)),
        };
    });
    byId("values-panel").hidden = !values.length;
}
