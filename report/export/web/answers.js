// The HTML page's findings, locks and totals by captured value. They cover the whole export, whatever is chosen on the page.
"use strict";

/**
 * The findings and the locks are rows of a view's JSON, with every cell as text or null.
 * @typedef {object} Answers
 * @property {Record<string, string | null>[]} findings
 * @property {{function: string, capture: string, calls?: number, total?: number}[]} values the longest of them
 * @property {number} valueCount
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
    fillList("locks", locks, ({ waits, total_ns, kind, object, waiter, holder, finding }) => ({
        cells: [
            formatCount(Number(waits)),
            formatTimeCell(total_ns),
            `${object ? `${object}: ` : ""}${waiter ?? "?"} waits for ${holder ?? "?"} (${[kind, finding].filter(Boolean).join(", ")})`,
        ],
        pick: () => search(holder ? exactQuery(holder) : ""),
    }));
    byId("locks-panel").hidden = !locks.length;
    const { values, valueCount } = answers;
    fillList("values", values, ({ function: name, capture, calls, total }) => ({
        cells: [calls === undefined ? "" : formatCount(calls), total ? formatDuration(total) : "", `${name} ${capture}`],
        pick: () => filterCalls(capture.includes(", ") ? capture : exactQuery(capture)),
    }));
    if (valueCount > values.length) {
        byId("values-hint").append(`; the longest ${formatCount(values.length)} of ${formatCount(valueCount)}`);
    }
    byId("values-panel").hidden = !values.length;
}
