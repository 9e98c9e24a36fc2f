// A flame graph with its root on top. Only frames wide enough to see are in the document.
"use strict";

/**
 * Nodes are in preorder, so a parent precedes its children; node 0 is the root.
 * @typedef {object} FlameTree
 * @property {[string, string][]} frames function and module
 * @property {string[]} palette
 * @property {number[]} parent
 * @property {number[]} frame
 * @property {number[]} fill
 */

const FLAME_ROW = 19;
const FLAME_CHARACTER = 6.7;
const FLAME_NARROWEST = 0.6;
const FLAME_MOST_DRAWN = 12000;

/** @param {string} name @param {Record<string, string | number>} attributes */
function svgElement(name, attributes) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) {
        element.setAttribute(key, String(value));
    }
    return element;
}

class FlameGraph {
    /**
     * @param {FlameTree} tree
     * @param {Element} layer an SVG group to draw in
     * @param {object} page
     * @param {() => number} page.width
     * @param {(height: number) => void} page.drawn
     * @param {(weight: number) => string} page.format
     * @param {(node: number) => string} [page.remark] more to say about a node
     */
    constructor(tree, layer, page) {
        const count = tree.parent.length;
        this.tree = tree;
        this.layer = layer;
        this.page = page;
        this.focus = 0;
        /** @type {ArrayLike<number>} */
        this.self = new Float64Array(count);
        this.total = new Float64Array(count);
        /** @type {boolean[] | null} by frame */
        this.matches = null;
        this.firstChild = new Int32Array(count);
        this.nextSibling = new Int32Array(count);
        for (let node = count - 1; node > 0; node--) {
            this.nextSibling[node] = this.firstChild[tree.parent[node]];
            this.firstChild[tree.parent[node]] = node;
        }
        layer.addEventListener("click", (event) => this.zoom(this.nodeAt(event)));
        layer.addEventListener("mouseover", (event) => this.showStatus(this.nodeAt(event)));
        layer.addEventListener("mouseleave", () => this.showStatus(this.focus));
        window.addEventListener("resize", () => this.draw());
    }

    /** @param {Event} event */
    nodeAt(event) {
        const frame = /** @type {Element} */ (event.target).closest("[data-node]");
        return frame ? Number(frame.getAttribute("data-node")) : this.focus;
    }

    /** Each node's own weight with that of all beneath it. @param {ArrayLike<number>} self */
    totalsOf(self) {
        const total = Float64Array.from(self);
        for (let node = total.length - 1; node > 0; node--) {
            total[this.tree.parent[node]] += total[node];
        }
        return total;
    }

    /** @param {ArrayLike<number>} self each node's own time, in ns */
    setWeights(self) {
        this.self = self;
        this.total = this.totalsOf(self);
        while (this.focus && !this.total[this.focus]) {
            this.focus = this.tree.parent[this.focus];
        }
        this.draw();
    }

    /** @param {number} node */
    zoom(node) {
        this.focus = node;
        this.draw();
    }

    /** @param {string} query */
    search(query) {
        const matches = matcherFor(query);
        this.matches = query ? this.tree.frames.map(([name, module]) => matches(name) || matches(`${module}!${name}`)) : null;
        this.draw();
    }

    /** The time under matching frames, counted once however they nest, and with those too narrow to draw. */
    matchedTime() {
        const { parent, frame } = this.tree;
        const inside = new Uint8Array(parent.length);
        let time = 0;
        for (let node = 1; this.matches && node < parent.length; node++) {
            inside[node] = inside[parent[node]] || Number(this.matches[frame[node]]);
            time += inside[node] * this.self[node];
        }
        return time;
    }

    /** @param {number} node */
    describe(node) {
        const [name, module] = this.tree.frames[this.tree.frame[node]];
        const time = this.total[node];
        const remark = this.page.remark?.(node) ?? (this.self[node] ? `self ${this.page.format(this.self[node])}` : "");
        return `${module ? `${module}!` : ""}${name}: ${this.page.format(time)} (${formatShare(time, this.total[0])})${remark && `, ${remark}`}`;
    }

    /** @param {number} node */
    showStatus(node) {
        byId("status").textContent = this.total[0] ? this.describe(node) : "Nothing was sampled here.";
    }

    /** @param {number} node @param {number} x @param {number} depth @param {number} width */
    frameElement(node, x, depth, width) {
        const { frames, frame, palette, fill } = this.tree;
        const matched = this.matches?.[frame[node]];
        const faded = this.matches ? !matched : node < this.focus;
        const group = svgElement("g", { class: `frame${matched ? " match" : faded ? " faded" : ""}`, "data-node": node });
        const y = depth * FLAME_ROW;
        const gap = width > 3 ? 1 : 0;
        const title = svgElement("title", {});
        title.textContent = this.describe(node);
        group.append(title, svgElement("rect", { x, y, width: width - gap, height: FLAME_ROW - 1, rx: 2 * gap, fill: palette[fill[node]] }));
        const label = fitName(frames[frame[node]][0], Math.floor((width - 8) / FLAME_CHARACTER));
        if (label) {
            group.appendChild(svgElement("text", { x: x + 4, y: y + 13 })).textContent = label;
        }
        return group;
    }

    /** Level by level, so that the limit on drawn frames costs the deepest. @param {number} narrowest */
    layOut(narrowest) {
        const width = this.page.width();
        const scale = width / this.total[this.focus];
        const path = [this.focus];
        while (path[path.length - 1]) {
            path.push(this.tree.parent[path[path.length - 1]]);
        }
        const boxes = path.reverse().map((node, depth) => ({ node, depth, x: 0, width }));
        for (let i = boxes.length - 1; i < boxes.length && boxes.length <= FLAME_MOST_DRAWN; i++) {
            let x = boxes[i].x;
            for (let node = this.firstChild[boxes[i].node]; node; node = this.nextSibling[node]) {
                const span = this.total[node] * scale;
                if (span >= narrowest) {
                    boxes.push({ node, depth: boxes[i].depth + 1, x, width: span });
                }
                x += span;
            }
        }
        return boxes;
    }

    draw() {
        let boxes = this.total[0] ? this.layOut(FLAME_NARROWEST) : [];
        for (let narrowest = 2; boxes.length > FLAME_MOST_DRAWN && narrowest <= 32; narrowest *= 2) {
            boxes = this.layOut(narrowest);
        }
        const drawn = document.createDocumentFragment();
        for (const { node, x, depth, width } of boxes) {
            drawn.append(this.frameElement(node, x, depth, width));
        }
        this.layer.replaceChildren(drawn);
        const matched = this.matchedTime();
        byId("matched").textContent = this.matches ? `${formatShare(matched, this.total[0])} matched, ${this.page.format(matched)}` : "";
        this.showStatus(this.focus);
        this.page.drawn(((boxes.at(-1)?.depth ?? 0) + 1) * FLAME_ROW);
    }
}
