// The HTML page: whatever is chosen, on the timeline or in a list, narrows the flame graph.
"use strict";

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {[string, number, number | null, number | null, number][]} probes name, calls, total, max, kept
 * @property {number} waitsAreEstimated 0 or 1
 * @property {number} from
 * @property {number} to
 * @property {FlameTree} tree
 * @property {number[]} cpu each node's own time over the whole trace
 * @property {number[]} waiting
 * @property {string[]} strings
 * @property {ThreadData[]} threads
 */

const LISTED = 100;

/** @param {string} tag @param {string} text */
function textElement(tag, text) {
    const element = document.createElement(tag);
    element.textContent = text;
    return element;
}

/** @param {string} id @param {{cells: string[], pick: () => void, chosen?: boolean}[]} rows */
function fillList(id, rows) {
    const elements = rows.map(({ cells, pick, chosen }) => {
        const row = document.createElement("tr");
        row.append(...cells.map((text) => textElement("td", text)));
        row.title = cells.join("  ");
        row.tabIndex = 0;
        row.classList.toggle("chosen", chosen === true);
        row.addEventListener("click", pick);
        row.addEventListener("keydown", (event) => event.key === "Enter" && pick());
        return row;
    });
    byId(id).replaceChildren(...elements);
}

/** Times are stored as differences, which are shorter. @param {PageData} data */
function restoreTimes(data) {
    for (const { samples, waits, calls } of data.threads) {
        for (const times of [samples.time, waits.start, calls.start]) {
            for (let i = 1; i < times.length; i++) {
                times[i] += times[i - 1];
            }
        }
    }
}

/** Each node's own CPU and waiting time within the choice, and how many samples that rests on. A sample can stand
 * for more time than the choice has, so each thread's are scaled down to what its waits leave.
 * @param {PageData} data @param {Choice} choice */
function timeWithin(data, { from, to, thread }) {
    const cpu = new Float64Array(data.cpu.length);
    const waiting = new Float64Array(data.cpu.length);
    let count = 0;
    for (const { samples, waits } of thread ? [thread] : data.threads) {
        let room = to - from;
        for (let i = 0; waits.start[i] < to; i++) {
            const waited = Math.max(0, Math.min(to, waits.start[i] + waits.duration[i]) - Math.max(from, waits.start[i]));
            waiting[waits.node[i]] += waited;
            room -= waited;
        }
        const [first, end] = [lowerBound(samples.time, from), lowerBound(samples.time, to)];
        const sampled = samples.weight.slice(first, end).reduce((sum, weight) => sum + weight, 0);
        const scale = sampled > Math.max(room, 0) ? Math.max(room, 0) / sampled : 1;
        for (let i = first; i < end; i++) {
            cpu[samples.node[i]] += scale * samples.weight[i];
            count += samples.count[i];
        }
    }
    return { cpu, waiting, count };
}

class Page {
    /** @param {PageData} data */
    constructor(data) {
        this.data = data;
        this.timeline = new Timeline(data);
        this.graph = new FlameGraph(data.tree, byId("frames"), {
            width: () => byId("flame").clientWidth,
            format: formatDuration,
            drawn: (height) => byId("picture").setAttribute("height", String(height)),
        });
        /** @type {string | null} the measure that the user picked, if any */
        this.measure = null;
        this.slowest = data.threads
            .flatMap((thread) => thread.calls.duration.map((duration, call) => ({ thread, call, duration })))
            .sort((a, b) => b.duration - a.duration);
    }

    /** @param {Choice | null} choice */
    describe(choice) {
        if (!choice) {
            return "The whole trace";
        }
        const { from, to, thread, call } = choice;
        const span = `${formatDuration(to - from)} at ${formatDuration(from)}`;
        if (thread && call !== undefined) {
            const { id, name, fields } = thread.calls;
            return `Call ${id[call]}: ${this.data.strings[name[call]]}(${this.data.strings[fields[call]]}), ${span}`;
        }
        return to === Infinity ? `${thread?.name}` : `${span} on ${thread?.name ?? "every thread"}`;
    }

    /** On one thread, running and waiting add up to wall time; over many, idle waits would drown the rest.
     * @param {Choice | null} choice */
    choose(choice) {
        const within = timeWithin(this.data, choice ?? { from: 0, to: Infinity });
        /** @type {{cpu: ArrayLike<number>, waiting: ArrayLike<number>}} */
        const { cpu, waiting } = choice ? within : this.data;
        const samples = `${formatCount(within.count)} sample${within.count === 1 ? "" : "s"}`;
        byId("basis").textContent = `Estimated from ${samples}${this.data.waitsAreEstimated ? "; waits are estimates too" : ""}`;
        const measure = this.measure ?? (choice?.thread || !this.data.cpu.some(Boolean) ? "both" : "cpu");
        const [withCpu, withWaits] = [Number(measure !== "waits"), Number(measure !== "cpu")];
        for (const button of byId("measures").children) {
            button.setAttribute("aria-pressed", String(button.id === measure));
        }
        byId("chosen").textContent = byId("chosen").title = this.describe(choice);
        this.timeline.choice = choice;
        this.timeline.draw();
        this.graph.setWeights(Float64Array.from(cpu, (time, node) => withCpu * time + withWaits * waiting[node]));
        this.listFunctions();
        this.listCalls();
    }

    reset() {
        this.graph.focus = 0;
        this.measure = null;
        this.timeline.scroller.scrollTop = 0;
        this.timeline.view(this.data.from, this.data.to);
        this.choose(null);
    }

    listFunctions() {
        const { frames, frame } = this.data.tree;
        const own = new Float64Array(frames.length);
        frame.forEach((each, node) => (own[each] += this.graph.self[node]));
        const hottest = [...own.keys()].filter((each) => own[each]).sort((a, b) => own[b] - own[a]);
        const rows = hottest.slice(0, LISTED).map((each) => ({
            cells: [formatDuration(own[each]), formatShare(own[each], this.graph.total[0]), frames[each][0]],
            pick: () => this.graph.search((inputById("search").value = frames[each][0])),
        }));
        fillList("functions", rows);
    }

    listCalls() {
        const { strings } = this.data;
        const { choice } = this.timeline;
        const matches = matcherFor(inputById("filter").value);
        const rows = [];
        for (const { thread, call, duration } of this.slowest) {
            const text = `${strings[thread.calls.name[call]]} ${strings[thread.calls.fields[call]]}`;
            const pick = () => {
                this.timeline.reveal(choiceOfCall(thread, call));
                this.choose(choiceOfCall(thread, call));
            };
            const chosen = choice?.thread === thread && choice.call === call;
            if (matches(text) && rows.push({ cells: [formatDuration(duration), text], pick, chosen }) === LISTED) {
                break;
            }
        }
        fillList("calls", rows);
    }

    showSummary() {
        const { title, facts, warnings, probes } = this.data;
        document.title = `${title} - Sonde`;
        byId("title").textContent = title;
        for (const [name, value] of facts) {
            byId("facts").appendChild(textElement("li", `${name} `)).append(textElement("b", value));
        }
        byId("warnings").append(...warnings.map((warning) => textElement("li", warning)));
        byId("gist").textContent = `${warnings.length} warning${warnings.length === 1 ? "" : "s"}: ${warnings.join(" ")}`;
        byId("missing").hidden = !warnings.length;
        const rows = probes.map(([name, calls, total, max, kept]) => ({
            cells: [
                formatCount(calls),
                ...[total, max].map((time) => (time === null ? "" : formatDuration(time))),
                kept < calls ? `${name} (${formatCount(kept)} kept)` : name,
            ],
            pick: () => {
                inputById("filter").value = name;
                this.listCalls();
            },
        }));
        fillList("probes", rows);
        byId("probes-panel").hidden = !probes.length;
        byId("calls-panel").hidden = !this.slowest.length;
    }
}

function startHtmlPage() {
    /** @type {PageData} */
    const data = embeddedData();
    restoreTimes(data);
    const page = new Page(data);
    page.showSummary();
    connectPointer(page.timeline, (choice) => page.choose(choice));
    connectZoom(page.timeline);
    connectSearch(page.graph, () => page.reset());
    byId("reset").addEventListener("click", () => page.reset());
    byId("filter").addEventListener("input", () => page.listCalls());
    for (const button of byId("measures").children) {
        button.addEventListener("click", () => {
            page.measure = button.id;
            page.choose(page.timeline.choice);
        });
    }
    page.choose(null);
}

startHtmlPage();
