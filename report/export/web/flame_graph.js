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
const FLAME_NOTICEABLE = 6;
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
     * @param {(height: number) => void} page.drawn called after each change of what is shown
     * @param {(weight: number) => string} page.format
     * @param {(node: number) => string} [page.remark] more to say about a node
     */
    constructor(tree, layer, page) {
        const count = tree.parent.length;
        this.tree = tree;
        this.layer = layer;
        this.page = page;
        /** The node that fills the width. A search may move it away from the one that the user zoomed to. */
        this.focus = 0;
        this.zoomed = 0;
        /** The node that the arrow keys are on. */
        this.cursor = 0;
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
        layer.setAttribute("tabindex", "0");
        layer.addEventListener("keydown", (event) => this.onKey(/** @type {KeyboardEvent} */ (event)));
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
        this.zoomed = this.cursor = this.focus;
        this.draw();
    }

    /** @param {number} node */
    zoom(node) {
        this.focus = this.zoomed = this.cursor = node;
        this.draw();
    }

    reset() {
        this.matches = null;
        this.zoom(0);
    }

    /** In preorder, a node and all beneath it are one run. @param {number} node @returns {number} the end of that run */
    endOf(node) {
        while (node && !this.nextSibling[node]) {
            node = this.tree.parent[node];
        }
        return node ? this.nextSibling[node] : this.total.length;
    }

    /** @param {number} root @returns {number} the widest matching node at or beneath it, or -1 */
    widestMatch(root) {
        let widest = -1;
        for (let node = Math.max(root, 1), end = this.endOf(root); node < end; node++) {
            if (this.matches?.[this.tree.frame[node]] && this.total[node] > (this.total[widest] ?? 0)) {
                widest = node;
            }
        }
        return widest;
    }

    /** Zooms out if no match is beneath the zoomed frame, and in if the widest is too narrow to see.
     * @param {string} query */
    search(query) {
        this.matches = query ? matchEach(query, this.tree.frames, (frame) => [frame[0], qualifiedName(frame)], qualifiedName) : null;
        this.focus = this.widestMatch(this.zoomed) < 0 && this.widestMatch(0) >= 0 ? 0 : this.zoomed;
        const match = this.widestMatch(this.focus);
        const isNoticeable = (/** @type {number} */ root) => this.total[match] * this.page.width() >= FLAME_NOTICEABLE * this.total[root];
        if (match >= 0 && !isNoticeable(this.focus)) {
            this.focus = match;
            while (isNoticeable(this.tree.parent[this.focus])) {
                this.focus = this.tree.parent[this.focus];
            }
        }
        this.cursor = match >= 0 ? match : this.focus;
        this.draw();
        if (match >= 0) {
            this.scrollToCursor();
        }
    }

    scrollToCursor() {
        this.layer.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
    }

    /** The arrows move among the drawn frames, Enter zooms to one, and Backspace zooms out.
     * @param {KeyboardEvent} event */
    onKey(event) {
        const { parent } = this.tree;
        const drawn = [...this.layer.children].map((frame) => Number(frame.getAttribute("data-node")));
        const calleesOf = (/** @type {number} */ caller) => drawn.filter((node) => node && parent[node] === caller);
        const siblings = this.cursor ? calleesOf(parent[this.cursor]) : [];
        /** @type {Record<string, number | undefined>} */
        const moves = {
            ArrowUp: this.cursor && parent[this.cursor],
            ArrowDown: calleesOf(this.cursor).sort((a, b) => this.total[b] - this.total[a])[0],
            ArrowLeft: siblings[siblings.indexOf(this.cursor) - 1],
            ArrowRight: siblings[siblings.indexOf(this.cursor) + 1],
        };
        if (event.key === "Enter" || event.key === "Backspace") {
            this.zoom(event.key === "Enter" ? this.cursor : this.focus && parent[this.focus]);
        } else if (event.key in moves) {
            this.cursor = moves[event.key] ?? this.cursor;
            this.draw();
            this.showStatus(this.cursor);
            this.scrollToCursor();
        } else {
            return;
        }
        event.preventDefault();
    }

    /** The time under matching frames within the zoomed one, counted once however they nest, and with those too narrow to draw. */
    matchedTime() {
        const { parent, frame } = this.tree;
        const inside = new Uint8Array(parent.length);
        let time = 0;
        for (let node = Math.max(this.focus, 1), end = this.endOf(this.focus); this.matches && node < end; node++) {
            inside[node] = inside[parent[node]] || Number(this.matches[frame[node]]);
            time += inside[node] * this.self[node];
        }
        return time;
    }

    /** @param {number} node */
    describe(node) {
        const time = this.total[node];
        const remark = this.page.remark?.(node) ?? (this.self[node] ? `self ${this.page.format(this.self[node])}` : "");
        return `${qualifiedName(this.tree.frames[this.tree.frame[node]])}: ${this.page.format(time)} (${formatShare(time, this.total[0])})${remark && `, ${remark}`}`;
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
        group.classList.toggle("cursor", node === this.cursor);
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
        const share = `${formatShare(matched, this.total[this.focus])}${this.focus ? " of the zoomed frame" : ""}`;
        byId("matched").textContent = this.matches ? `${share} matched, ${this.page.format(matched)}` : "";
        this.showStatus(this.focus);
        this.page.drawn(((boxes.at(-1)?.depth ?? 0) + 1) * FLAME_ROW);
    }
}
