// Threads over time, on a canvas that draws only what is in view, one shape to a pixel at most.
"use strict";

/**
 * Columns of equal length, in order of time. `name` and `fields` index the page's strings.
 * A sample stands for the `weight` before its `time`. A wait's `waker` is the `id` of a thread, or 0.
 * @typedef {{time: number[], weight: number[], count: number[], node: number[]}} SampleColumns
 * @typedef {{start: number[], duration: number[], waker: number[], node: number[]}} WaitColumns
 * @typedef {{start: number[], duration: number[], id: number[], name: number[], fields: number[]}} CallColumns
 * @typedef {{id: number, name: string, process: string, samples: SampleColumns, waits: WaitColumns, calls: CallColumns}} ThreadData
 */

/**
 * What the flame graph is narrowed to. With no thread it is every thread of the process, or of all processes.
 * @typedef {{from: number, to: number, process?: string, thread?: ThreadData, call?: number, wait?: number}} Choice
 */

/** Spans that do not overlap. @typedef {{starts: number[], ends: number[], indices: number[]}} Lane */
/** @typedef {{thread: ThreadData, top: number, height: number, lanes: Lane[], waits: Lane, busy: Float64Array}} Track */

const TIMELINE = { widestGutter: 190, ruler: 22, strip: 16, lane: 18, gap: 8, mostLanes: 24, shortest: 180 };
const CALL_COLOURS = ["#8ecfb4", "#f2c879", "#b7b0ee", "#f0a9a0", "#9fcbee", "#c5d987", "#eab0d8"];

/** Each span takes the first free lane, which for nested calls is their depth.
 * @param {{start: number[], duration: number[]}} spans @param {number} mostLanes */
function assignLanes(spans, mostLanes) {
    /** @type {Lane[]} */
    const lanes = [];
    spans.start.forEach((start, index) => {
        let lane = lanes.find(({ ends }) => ends[ends.length - 1] <= start);
        if (!lane && lanes.length < mostLanes) {
            lanes.push((lane = { starts: [], ends: [], indices: [] }));
        }
        lane?.starts.push(start);
        lane?.ends.push(start + spans.duration[index]);
        lane?.indices.push(index);
    });
    return lanes;
}

/** @param {ThreadData[]} threads */
function layOutTracks(threads) {
    let top = 0;
    return threads.map((thread) => {
        const lanes = assignLanes(thread.calls, TIMELINE.mostLanes);
        const [waits = { starts: [], ends: [], indices: [] }] = assignLanes(thread.waits, 1);
        const busy = new Float64Array(thread.samples.weight.length + 1);
        thread.samples.weight.forEach((weight, i) => (busy[i + 1] = busy[i] + weight));
        const height = TIMELINE.strip + lanes.length * TIMELINE.lane + TIMELINE.gap;
        top += height;
        return { thread, lanes, waits, busy, height, top: top - height };
    });
}

/** The id at its end is what tells threads apart. @param {string} label @param {number} columns */
function fitThreadName(label, columns) {
    const id = label.slice(label.lastIndexOf(" ("));
    return fitName(label.slice(0, -id.length), columns - id.length) + id;
}

class Timeline {
    /** @param {PageData} data */
    constructor(data) {
        this.data = data;
        this.tracks = layOutTracks(data.threads);
        this.canvas = /** @type {HTMLCanvasElement} */ (byId("tracks"));
        this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
        this.scroller = byId("scroller");
        /** @type {Map<number, string>} by the name of a call, given out in turn */
        this.colours = new Map();
        this.from = data.from;
        this.to = data.to;
        /** @type {Choice | null} */
        this.choice = null;
        this.style = getComputedStyle(this.canvas);
        const last = this.tracks.at(-1);
        const height = TIMELINE.ruler + (last ? last.top + last.height : 0);
        byId("extent").style.height = `${height}px`;
        this.scroller.style.height = this.canvas.style.height = `${Math.min(height, Math.max(TIMELINE.shortest, innerHeight * 0.3))}px`;
        this.scroller.addEventListener("scroll", () => this.draw());
        window.addEventListener("resize", () => this.draw());
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    }

    /** @param {string} name of a colour in html_page.css */
    themed(name) {
        return this.style.getPropertyValue(`--${name}`);
    }

    /** The width of the threads' names. */
    get gutter() {
        return Math.min(TIMELINE.widestGutter, Math.round(0.28 * this.canvas.clientWidth));
    }

    get nsPerPixel() {
        return (this.to - this.from) / Math.max(this.canvas.clientWidth - this.gutter, 1);
    }

    /** @param {number} time */
    xOf(time) {
        return this.gutter + (time - this.from) / this.nsPerPixel;
    }

    /** @param {number} x */
    timeAt(x) {
        return this.from + (Math.max(x, this.gutter) - this.gutter) * this.nsPerPixel;
    }

    /** @param {Track} track */
    yOf(track) {
        return TIMELINE.ruler + track.top - this.scroller.scrollTop;
    }

    /** @param {number} from @param {number} to */
    view(from, to) {
        const span = Math.min(Math.max(to - from, 100), this.data.to - this.data.from);
        this.from = Math.min(Math.max(from, this.data.from), this.data.to - span);
        this.to = this.from + span;
        this.draw();
    }

    /** @param {number} factor @param {number} around a time that stays where it is */
    zoom(factor, around) {
        this.view(around - (around - this.from) * factor, around + (this.to - around) * factor);
    }

    /** @param {number} ns */
    pan(ns) {
        this.view(this.from + ns, this.to + ns);
    }

    /** @param {ThreadData | undefined} thread */
    scrollTo(thread) {
        const track = this.tracks.find((each) => each.thread === thread);
        if (track && (this.yOf(track) < TIMELINE.ruler || this.yOf(track) + track.height > this.canvas.clientHeight)) {
            this.scroller.scrollTop = track.top;
        }
    }

    /** Fits a range, and shows a call or a wait with some of its surroundings. @param {Choice} choice */
    reveal({ from, to, thread }) {
        const margin = thread ? to - from : 0;
        this.scrollTo(thread);
        this.view(from - margin, to + margin);
    }

    /** What is under the pointer; `call` and `wait` are indices, or -1. @param {number} x @param {number} y */
    hit(x, y) {
        const track = y < TIMELINE.ruler ? undefined : this.tracks.find((each) => y < this.yOf(each) + each.height);
        if (!track || x < this.gutter) {
            return { thread: track?.thread, call: -1, wait: -1 };
        }
        const row = Math.floor((y - this.yOf(track) - TIMELINE.strip) / TIMELINE.lane);
        const lane = row < 0 ? track.waits : track.lanes[row];
        let index = -1;
        for (const reach of lane ? [2 * this.nsPerPixel, 0] : []) {
            const at = lowerBound(lane.ends, this.timeAt(x) - reach);
            index = lane.starts[at] <= this.timeAt(x) + reach ? lane.indices[at] : index;
        }
        return { thread: track.thread, call: row < 0 ? -1 : index, wait: row < 0 ? index : -1 };
    }

    /** @param {Lane} lane @param {(index: number, x: number, width: number) => void} paint */
    eachVisible(lane, paint) {
        const { nsPerPixel: step, gutter } = this;
        for (let i = lowerBound(lane.ends, this.from); lane.starts[i] <= this.to; ) {
            const left = Math.max(lane.starts[i], this.from);
            const width = (Math.min(lane.ends[i], this.to) - left) / step;
            paint(lane.indices[i], gutter + (left - this.from) / step, Math.max(width, 1));
            i = width < 1 ? Math.max(i + 1, lowerBound(lane.ends, left + step)) : i + 1;
        }
    }

    /** Waits as a band, and over it the share of each moment spent running. @param {Track} track @param {number} y */
    drawActivity({ thread: { samples }, waits, busy }, y) {
        const { pen } = this;
        const height = TIMELINE.strip - 2;
        pen.fillStyle = this.themed("waiting");
        this.eachVisible(waits, (_, x, width) => pen.fillRect(x, y, width, height));
        pen.fillStyle = "#ee8f4a";
        const { time, weight } = samples;
        const step = this.nsPerPixel;
        for (let i = lowerBound(time, this.from); time[i] - weight[i] <= this.to; ) {
            const start = time[i] - weight[i];
            const next = Math.max(i + 1, lowerBound(time, start + step));
            const span = Math.max(step, time[next - 1] - start);
            const tall = Math.max(2, Math.min(1, (busy[next] - busy[i]) / Math.max(step / 2, time[next - 1] - start)) * height);
            pen.fillRect(this.xOf(start), y + height - tall, span / step + 0.5, tall);
            i = next;
        }
    }

    /** @param {number} name */
    colourOf(name) {
        const colour = this.colours.get(name) ?? CALL_COLOURS[this.colours.size % CALL_COLOURS.length];
        this.colours.set(name, colour);
        return colour;
    }

    /** @param {Track} track @param {number} top */
    drawCalls({ thread, lanes }, top) {
        const { pen, choice } = this;
        const { calls } = thread;
        lanes.forEach((lane, depth) => {
            const y = top + depth * TIMELINE.lane;
            this.eachVisible(lane, (call, x, width) => {
                pen.fillStyle = this.colourOf(calls.name[call]);
                pen.fillRect(x, y, width > 2 ? width - 1 : width, TIMELINE.lane - 1);
                pen.fillStyle = "#1c2128";
                pen.strokeStyle = this.themed("text");
                if (choice?.thread === thread && choice.call === call) {
                    pen.strokeRect(x, y + 0.5, width - 1, TIMELINE.lane - 2);
                }
                if (width > 30) {
                    const label = `${this.data.strings[calls.name[call]]} ${this.data.strings[calls.fields[call]]}`;
                    pen.fillText(fitName(label, Math.floor((width - 6) / FLAME_CHARACTER)), x + 3, y + 12);
                }
            });
        });
    }

    /** @param {number} width */
    drawRuler(width) {
        const { pen } = this;
        const wanted = this.nsPerPixel * Math.min(110, width / 7);
        const power = 10 ** Math.floor(Math.log10(wanted));
        const step = Math.max(1, power * (wanted > 5 * power ? 10 : wanted > 2 * power ? 5 : 2));
        const unit = Math.abs(this.to) >= 1e9 ? 1e9 : 1e6;
        const digits = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
        pen.fillStyle = this.themed("panel");
        pen.fillRect(0, 0, width, TIMELINE.ruler - 2);
        pen.fillStyle = this.themed("quiet");
        for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
            pen.fillRect(Math.round(this.xOf(time)), 4, 1, TIMELINE.ruler - 8);
            const label = `${(time / unit).toFixed(digits)} ${unit === 1e9 ? "s" : "ms"}`;
            if (this.xOf(time) + 4 + label.length * FLAME_CHARACTER < width) {
                pen.fillText(label, this.xOf(time) + 4, 14);
            }
        }
    }

    /** Each is a line down the tracks, with as much of its text as fits before the next, over the ruler.
     * @param {number} width @param {number} height */
    drawMarks(width, height) {
        const { pen } = this;
        const shown = this.data.marks.filter(([time]) => this.from <= time && time <= this.to);
        shown.forEach(([time, text], i) => {
            const x = Math.min(Math.round(this.xOf(time)), width - 1);
            const room = (i + 1 < shown.length ? this.xOf(shown[i + 1][0]) : width) - x;
            const label = fitName(text, Math.min(40, Math.floor((room - 8) / FLAME_CHARACTER)));
            pen.fillStyle = this.themed("match");
            pen.fillRect(x, 2, 1, height);
            pen.fillRect(x, 2, label ? label.length * FLAME_CHARACTER + 7 : 0, TIMELINE.ruler - 6);
            pen.fillStyle = this.themed("panel");
            pen.fillText(label, x + 4, 14);
        });
    }

    /** The text of the mark under the pointer, or nothing. @param {number} x */
    markAt(x) {
        return this.data.marks.filter(([time]) => Math.abs(this.xOf(time) - x) <= 3).map(([time, text]) => `${text} at ${formatDuration(time)}`).join("\n");
    }

    /** Veils what lies outside the choice. @param {number} width @param {number} height */
    drawChoice(width, height) {
        if (this.choice) {
            const left = Math.max(this.xOf(this.choice.from), this.gutter);
            const right = Math.min(Math.max(this.xOf(this.choice.to), this.gutter), width);
            this.pen.fillStyle = this.themed("veil");
            this.pen.fillRect(this.gutter, TIMELINE.ruler, Math.min(left, width) - this.gutter, height);
            this.pen.fillRect(right, TIMELINE.ruler, width - right, height);
        }
    }

    /** The ends of an arrow from the chosen wait's end to the thread that ended it, or null. */
    wakeArrow() {
        const { thread, wait, to = 0 } = this.choice ?? {};
        const from = this.tracks.find((track) => track.thread === thread);
        const waker = this.tracks.find((track) => wait !== undefined && track.thread.id === thread?.waits.waker[wait]);
        const middle = TIMELINE.strip / 2;
        return from && waker ? { x: this.xOf(to), tail: this.yOf(from) + middle, head: this.yOf(waker) + middle } : null;
    }

    drawWake() {
        const arrow = this.wakeArrow();
        if (arrow && arrow.x >= this.gutter) {
            const { pen } = this;
            const base = arrow.head + 8 * Math.sign(arrow.tail - arrow.head);
            pen.fillStyle = this.themed("accent");
            pen.fillRect(arrow.x - 1, arrow.tail, 2, base - arrow.tail);
            pen.beginPath();
            pen.moveTo(arrow.x, arrow.head);
            pen.lineTo(arrow.x - 5, base);
            pen.lineTo(arrow.x + 5, base);
            pen.fill();
        }
    }

    draw() {
        const { canvas, pen } = this;
        const [width, height] = [canvas.clientWidth, canvas.clientHeight];
        if (!width) {
            return;
        }
        canvas.width = width * devicePixelRatio;
        canvas.height = height * devicePixelRatio;
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = '11px Consolas, "DejaVu Sans Mono", monospace';
        for (const track of this.tracks) {
            const y = this.yOf(track);
            if (y + track.height > 0 && y < height) {
                this.drawActivity(track, y);
                this.drawCalls(track, y + TIMELINE.strip);
                pen.clearRect(0, y, this.gutter, track.height);
                pen.fillStyle = this.themed(this.choice?.thread === track.thread ? "accent" : "text");
                pen.fillText(fitThreadName(track.thread.name, Math.floor(this.gutter / FLAME_CHARACTER) - 1), 4, y + 11);
                pen.fillStyle = this.themed("line");
                pen.fillRect(0, y + track.height - TIMELINE.gap / 2, width, 1);
            }
        }
        this.drawChoice(width, height);
        this.drawWake();
        this.drawRuler(width);
        this.drawMarks(width, height);
    }
}
