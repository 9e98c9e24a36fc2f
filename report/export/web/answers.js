// The rows of `sonde report` that the HTML page repeats. They cover the whole export, whatever is chosen on the page.
"use strict";

/**
 * Each has rows of a view's JSON, with every cell as text or null, since a captured number may be too large
 * for JavaScript.
 * @typedef {object} Answers
 * @property {Record<string, string | null>[]} findings
 * @property {Record<string, string | null>[]} values
 * @property {Record<string, string | null>[]} locks
 */

/** @param {string | null} ns */
function formatTimeCell(ns) {
    return ns === null ? "" : formatDuration(Number(ns));
}

/** @param {Answers} answers @param {(query: string) => void} filterCalls @param {(query: string) => void} search */
function showAnswers(answers, filterCalls, search) {
    fillList("findings", answers.findings, (row) => ({
        cells: [formatTimeCell(row.cost_ns), row.finding ?? ""],
        pick: () => search(row.function ? exactQuery(row.function) : ""),
    }));
    byId("findings-panel").hidden = !answers.findings.length;
    const locks = answers.locks.filter(({ object, holder }) => object || holder);
    fillList("locks", locks, ({ waits, total_ns, object, waiter, holder }) => ({
        cells: [formatCount(Number(waits)), formatTimeCell(total_ns), `${object ? `${object}: ` : ""}${waiter ?? "?"} waits for ${holder ?? "?"}`],
        pick: () => search(holder ? exactQuery(holder) : ""),
    }));
    byId("locks-panel").hidden = !locks.length;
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
