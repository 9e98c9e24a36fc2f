// The timeline's pointer and keys.
"use strict";

/** @param {ThreadData} thread @param {number} call @returns {Choice} */
function choiceOfCall(thread, call) {
    const from = thread.calls.start[call];
    return { from, to: from + thread.calls.duration[call], thread, call };
}

/** @param {ThreadData} thread @param {number} wait @returns {Choice} */
function choiceOfWait(thread, wait) {
    const from = thread.waits.start[wait];
    return { from, to: from + thread.waits.duration[wait], thread, wait };
}

/** @param {ThreadData} thread @returns {Choice} */
function choiceOfThread(thread) {
    return { from: -Infinity, to: Infinity, thread };
}

/** @param {Timeline} timeline */
function fitChoice(timeline) {
    timeline.reveal(timeline.choice && timeline.choice.to !== Infinity ? timeline.choice : timeline.data);
}

/** @param {PageData} data @param {ThreadData} thread @param {number} wait */
function describeWait({ tree, waitsAreEstimated }, { waits }, wait) {
    const names = [];
    for (let node = waits.node[wait]; node && names.length < 7; node = tree.parent[node]) {
        names.push(tree.frames[tree.frame[node]][0]);
    }
    return `${waitsAreEstimated ? "about " : ""}${formatDuration(waits.duration[wait])} ${names.join("\n  in ")}`;
}

/** @param {Timeline} timeline @param {MouseEvent} event */
function showTip(timeline, event) {
    const { strings } = timeline.data;
    const { thread, call, wait } = timeline.hit(event.offsetX, event.offsetY);
    const tip = byId("tip");
    if (thread && call >= 0) {
        const { name, duration, fields } = thread.calls;
        tip.textContent = `${formatDuration(duration[call])} ${strings[name[call]]}\n${strings[fields[call]]}`;
    } else if (thread && wait >= 0) {
        tip.textContent = describeWait(timeline.data, thread, wait);
    } else {
        tip.textContent = thread && event.offsetX < timeline.gutter ? thread.name : timeline.markAt(event.offsetX);
    }
    timeline.canvas.style.cursor = tip.textContent ? "pointer" : "crosshair";
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${event.clientY + 16}px`;
}

/** @param {Timeline} timeline @param {MouseEvent} event @returns {Choice | null} */
function choiceAt(timeline, event) {
    const { thread, call, wait } = timeline.hit(event.offsetX, event.offsetY);
    if (thread && call >= 0) {
        return choiceOfCall(thread, call);
    }
    if (thread && wait >= 0) {
        return choiceOfWait(thread, wait);
    }
    return thread && event.offsetX < timeline.gutter ? choiceOfThread(thread) : null;
}

/** A click chooses what is under it, and a drag a range of time.
 * @param {Timeline} timeline @param {(choice: Choice | null) => void} choose */
function connectPointer(timeline, choose) {
    const { canvas } = timeline;
    /** @type {{x: number, dragged: boolean} | null} */
    let press = null;
    /** @type {Choice | null} what was chosen before the first click of what may become a double click */
    let beforeClicks = null;
    canvas.addEventListener("mousedown", (event) => (beforeClicks = event.detail > 1 ? beforeClicks : timeline.choice));
    canvas.addEventListener("pointerdown", (event) => {
        press = event.button ? null : { x: event.offsetX, dragged: false };
        canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
        if (press && (press.dragged ||= Math.abs(event.offsetX - press.x) > 3)) {
            const times = [timeline.timeAt(press.x), timeline.timeAt(event.offsetX)];
            timeline.choice = { from: Math.min(...times), to: Math.max(...times) };
            timeline.draw();
        } else {
            showTip(timeline, event);
        }
    });
    canvas.addEventListener("pointerup", (event) => {
        if (press) {
            choose(press.dragged ? timeline.choice : choiceAt(timeline, event));
        }
        press = null;
    });
    canvas.addEventListener("pointerleave", () => (byId("tip").textContent = ""));
    canvas.addEventListener("dblclick", (event) => {
        const time = timeline.timeAt(event.offsetX);
        const isInRange = beforeClicks && !beforeClicks.thread && beforeClicks.from <= time && time <= beforeClicks.to;
        if (isInRange || !timeline.choice) {
            choose(beforeClicks);
        }
        fitChoice(timeline);
    });
}

/** The call, or with Shift the wait, before or after the choice on its thread.
 * @param {Choice} choice @param {ThreadData} thread @param {number} step @param {boolean} amongWaits */
function stepAlong(choice, thread, step, amongWaits) {
    const { start } = amongWaits ? thread.waits : thread.calls;
    const current = amongWaits ? choice.wait : choice.call;
    const next = current === undefined ? lowerBound(start, choice.from) : current + step;
    return next in start ? (amongWaits ? choiceOfWait : choiceOfCall)(thread, next) : choice;
}

/** Up and down choose a thread, left and right go along it, Enter fits the choice, and R chooses the range in view.
 * @param {Timeline} timeline @param {(choice: Choice | null) => void} choose */
function connectKeys(timeline, choose) {
    timeline.canvas.addEventListener("keydown", (event) => {
        const { threads } = timeline.data;
        const { choice } = timeline;
        const step = event.key === "ArrowDown" || event.key === "ArrowRight" ? 1 : -1;
        if (event.key === "Enter") {
            fitChoice(timeline);
        } else if (event.code === "KeyR" && !event.ctrlKey && !event.metaKey) {
            choose({ from: timeline.from, to: timeline.to });
        } else if (!event.key.startsWith("Arrow") || !threads.length) {
            return;
        } else if (choice?.thread && (event.key === "ArrowLeft" || event.key === "ArrowRight")) {
            const next = stepAlong(choice, choice.thread, step, event.shiftKey);
            choose(next);
            if (next.to < timeline.from || next.from > timeline.to) {
                timeline.pan(next.from - (timeline.from + timeline.to) / 2);
            }
        } else {
            const thread = choice?.thread ? (threads[threads.indexOf(choice.thread) + step] ?? choice.thread) : threads[0];
            timeline.scrollTo(thread);
            choose(choiceOfThread(thread));
        }
        event.preventDefault();
    });
}

/** @param {Timeline} timeline */
function connectZoom(timeline) {
    /** @param {WheelEvent} event */
    const onWheel = (event) => {
        if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
            timeline.pan((event.deltaX || event.deltaY) * timeline.nsPerPixel);
        } else if (event.offsetX >= timeline.gutter) {
            timeline.zoom(Math.exp(event.deltaY * (event.deltaMode ? 0.1 : 0.003)), timeline.timeAt(event.offsetX));
        } else {
            return;
        }
        event.preventDefault();
    };
    timeline.canvas.addEventListener("wheel", onWheel, { passive: false });
    window.addEventListener("keydown", (event) => {
        const span = timeline.to - timeline.from;
        if (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement || event.ctrlKey || event.metaKey || event.altKey) {
            return;
        }
        if (event.code === "KeyW" || event.code === "KeyS") {
            timeline.zoom(event.code === "KeyW" ? 0.7 : 1 / 0.7, timeline.from + span / 2);
        } else if (event.code === "KeyA" || event.code === "KeyD") {
            timeline.pan((event.code === "KeyA" ? -span : span) / 8);
        }
    });
}
