// Brings the SVG flame graph to life. Without scripts it stays the still picture that was written.
"use strict";

/**
 * @typedef {object} SvgData
 * @property {FlameTree} tree
 * @property {number[]} self
 * @property {number[]} [before] in a differential graph
 * @property {number} margin
 */

/** @param {number} before @param {number} after @param {(weight: number) => string} format */
function describeChange(before, after, format) {
    const change = !before ? "new" : `${after >= before ? "+" : ""}${formatShare(after - before, before)}`;
    return `${format(before)} before, ${format(after)} after (${change})`;
}

function startSvgPage() {
    /** @type {SvgData & Measure} */
    const data = embeddedData();
    const root = document.documentElement;
    const width = () => Math.max(root.getBoundingClientRect().width - 2 * data.margin, 100);
    root.setAttribute("width", "100%");
    root.removeAttribute("viewBox");
    root.classList.add("live");
    const graph = new FlameGraph(data.tree, byId("frames"), {
        width,
        format: formatterOf(data),
        drawn(height) {
            const top = byId("header").offsetHeight;
            byId("live").setAttribute("height", String(top));
            byId("frames").setAttribute("transform", `translate(${data.margin} ${top})`);
            root.setAttribute("height", String(top + height + data.margin));
        },
    });
    const { before } = data;
    if (before) {
        const [beforeTotal, afterTotal] = [graph.totalsOf(before), graph.totalsOf(data.self)];
        graph.page.remark = (node) => describeChange(beforeTotal[node], afterTotal[node], graph.page.format);
        byId("side").addEventListener("click", () => {
            byId("side").textContent = graph.self === before ? "Widths: after" : "Widths: before";
            graph.setWeights(graph.self === before ? data.self : before);
        });
    }
    connectSearch(graph, () => {});
    graph.setWeights(data.self);
}

startSvgPage();
