// The HTML page: whatever is chosen, on the timeline or in a list, narrows the flame graph.
"use strict";

/**
 * @typedef {PageParts & Measure} PageData
 * @typedef {object} PageParts
 * @property {string} title
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {[string, number, number | null, number | null, number][]} probes name, calls, total, max, kept
 * @property {Answers} answers
 * @property {number} hasWaits 0 or 1: whether they were recorded
 * @property {number} waitsAreEstimated 0 or 1
 * @property {[number, string][]} marks of the whole recording, as `wpr -marker` sets them
 * @property {number} from
 * @property {number} to
 * @property {FlameTree} tree
 * @property {number[]} cpu each node's own time over the whole trace
 * @property {number[]} waiting
 * @property {string[]} strings
 * @property {ThreadData[]} threads
 */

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

/** @param {PageData} data @param {Choice} choice */
function threadsOf(data, { thread, process }) {
    return thread ? [thread] : data.threads.filter((each) => !process || each.process === process);
}

/** Each node's own CPU and waiting time within the choice, and how many samples that rests on. A sample can stand
 * for more time than the choice has, so each thread's are scaled down to what its waits leave.
 * @param {PageData} data @param {Choice} choice */
function timeWithin(data, choice) {
    const { from, to } = choice;
    const cpu = new Float64Array(data.cpu.length);
    const waiting = new Float64Array(data.cpu.length);
    let count = 0;
    for (const { samples, waits } of threadsOf(data, choice)) {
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
            format: formatterOf(data),
            drawn: (height) => {
                byId("picture").setAttribute("height", String(height));
                this.listFunctions();
            },
        });
        /** @type {string | null} the measure that the user picked, if any */
        this.measure = null;
        /** @type {Choice | null} what the list of calls is narrowed to: the last choice that was not a call or a wait */
        this.listed = null;
        this.slowest = data.threads
            .flatMap((thread) => thread.calls.duration.map((duration, call) => ({ thread, call, duration })))
            .sort((a, b) => b.duration - a.duration);
    }

    /** @param {Choice | null} choice */
    describe(choice) {
        if (!choice) {
            return this.data.counter || "The whole trace";
        }
        const { from, to, process, thread, call, wait } = choice;
        const span = `${formatDuration(to - from)} at ${formatDuration(from)}`;
        if (thread && call !== undefined) {
            const { id, name, fields } = thread.calls;
            return `Call ${id[call]}: ${this.data.strings[name[call]]}(${this.data.strings[fields[call]]}), ${span}`;
        }
        if (to === Infinity) {
            return `${thread?.name ?? process}`;
        }
        const waker = this.data.threads.find(({ id }) => wait !== undefined && id === thread?.waits.waker[wait]);
        return `${span} on ${thread?.name ?? "every thread"}${waker ? `, woken by ${waker.name}` : ""}`;
    }

    /** On one thread, running and waiting add up to wall time; over many, idle waits would drown the rest.
     * @param {Choice | null} choice */
    choose(choice) {
        const within = timeWithin(this.data, choice ?? { from: 0, to: Infinity });
        /** @type {{cpu: ArrayLike<number>, waiting: ArrayLike<number>}} */
        const { cpu, waiting } = choice ? within : this.data;
        const samples = `${formatCount(within.count)} sample${within.count === 1 ? "" : "s"}`;
        const basis = `Estimated from ${samples}${this.data.waitsAreEstimated ? "; waits are estimates too" : ""}`;
        byId("basis").textContent = this.data.counter || choice?.wait !== undefined ? "" : basis;
        const measure = this.measure ?? (choice?.thread || !this.data.cpu.some(Boolean) ? "both" : "cpu");
        const [withCpu, withWaits] = [Number(measure !== "waits"), Number(measure !== "cpu")];
        for (const button of byId("measures").children) {
            button.setAttribute("aria-pressed", String(button.id === measure));
        }
        byId("chosen").textContent = this.describe(choice);
        inputById("process").value = choice?.process ?? "";
        if (choice?.call === undefined && choice?.wait === undefined) {
            this.listed = choice;
        } else if (choice !== this.timeline.choice) {
            this.graph.focus = 0;
            byId("flame").scrollTop = 0;
        }
        this.timeline.choice = choice;
        this.timeline.draw();
        this.graph.setWeights(Float64Array.from(cpu, (time, node) => withCpu * time + withWaits * waiting[node]));
        this.listCalls();
    }

    reset() {
        this.measure = null;
        inputById("filter").value = "";
        for (const scrolled of document.querySelectorAll("#scroller, #flame, .list")) {
            scrolled.scrollTop = 0;
        }
        this.timeline.view(this.data.from, this.data.to);
        this.choose(null);
    }

    /** Those within the zoomed frame. */
    listFunctions() {
        const { graph } = this;
        const { frames, frame } = this.data.tree;
        const own = new Float64Array(frames.length);
        for (let node = graph.focus, end = graph.endOf(node); node < end; node++) {
            own[frame[node]] += graph.self[node];
        }
        const hottest = [...own.keys()].filter((each) => own[each]).sort((a, b) => own[b] - own[a]);
        byId("within").textContent = `own ${this.data.counter || "time"}${graph.focus ? ", in the zoomed frame" : ""}`;
        fillList("functions", hottest, (each) => ({
            cells: [graph.page.format(own[each]), formatShare(own[each], graph.total[graph.focus]), frames[each][0]],
            pick: () => this.search(exactQuery(qualifiedName(frames[each]))),
        }));
    }

    listCalls() {
        const { strings } = this.data;
        const { choice } = this.timeline;
        const listed = this.listed ?? { from: -Infinity, to: Infinity };
        const threads = new Set(threadsOf(this.data, listed));
        const calls = this.slowest.filter(({ thread, call, duration }) => {
            const start = thread.calls.start[call];
            return threads.has(thread) && start < listed.to && start + duration > listed.from;
        });
        /** @param {{thread: ThreadData, call: number}} each */
        const partsOf = ({ thread, call }) => [strings[thread.calls.name[call]], strings[thread.calls.fields[call]]];
        const query = inputById("filter").value;
        const namesOf = (/** @type {{thread: ThreadData, call: number}} */ each) => partsOf(each).flatMap((part) => [part, ...part.split(", ")]);
        const matches = query ? matchEach(query, calls, namesOf, (each) => partsOf(each).join(" ")) : null;
        fillList("calls", matches ? calls.filter((_, i) => matches[i]) : calls, ({ thread, call, duration }) => ({
            cells: [formatDuration(duration), partsOf({ thread, call }).join(" ")],
            chosen: choice?.thread === thread && choice.call === call,
            pick: () => {
                this.timeline.reveal(choiceOfCall(thread, call));
                this.choose(choiceOfCall(thread, call));
            },
        }));
    }

    /** @param {string} query */
    search(query) {
        inputById("search").value = query;
        this.graph.search(query);
    }

    /** @param {string} query */
    filterCalls(query) {
        inputById("filter").value = query;
        this.listCalls();
        byId("calls-panel").scrollIntoView({ block: "nearest" });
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
        fillList("probes", probes, ([name, calls, total, max, kept]) => ({
            cells: [
                formatCount(calls),
                ...[total, max].map((time) => (time === null ? "" : formatDuration(time))),
                kept < calls ? `${name} (${formatCount(kept)} kept)` : name,
            ],
            pick: () => this.filterCalls(exactQuery(name)),
        }));
        const processes = [...new Set(this.data.threads.map(({ process }) => process))];
        byId("process").append(...processes.map((process) => new Option(process, process)));
        byId("process").hidden = processes.length < 2;
        byId("measures").hidden = byId("waiting-key").hidden = !this.data.hasWaits || Boolean(this.data.counter);
        if (this.data.counter) {
            byId("timeline-panel").hidden = true;
            byId("search").before(byId("reset"));
        }
        byId("probes-panel").hidden = !probes.length || Boolean(this.data.counter);
        byId("calls-panel").hidden = !this.slowest.length;
    }
}

function startHtmlPage() {
    /** @type {PageData} */
    const data = embeddedData();
    restoreTimes(data);
    const page = new Page(data);
    page.showSummary();
    showAnswers(data.answers, (query) => page.filterCalls(query), (query) => page.search(query));
    connectPointer(page.timeline, (choice) => page.choose(choice));
    connectKeys(page.timeline, (choice) => page.choose(choice));
    connectZoom(page.timeline);
    connectSearch(page.graph, () => page.reset());
    byId("process").addEventListener("change", () => {
        const process = inputById("process").value;
        page.choose(process ? { from: -Infinity, to: Infinity, process } : null);
    });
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
