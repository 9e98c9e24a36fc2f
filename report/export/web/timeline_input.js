// The timeline's pointer and keys.
"use strict";

/** @param {ThreadData} thread @param {number} call @returns {Choice} */
function choiceOfCall(thread, call) {
    const from = thread.calls.start[call];
    return { from, to: from + thread.calls.duration[call], thread, call };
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
        tip.textContent = thread && event.offsetX < TIMELINE.gutter ? thread.name : "";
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
        const from = thread.waits.start[wait];
        return { from, to: from + thread.waits.duration[wait], thread };
    }
    return thread && event.offsetX < TIMELINE.gutter ? { from: -Infinity, to: Infinity, thread } : null;
}

/** A click chooses what is under it, and a drag a range of time.
 * @param {Timeline} timeline @param {(choice: Choice | null) => void} choose */
function connectPointer(timeline, choose) {
    const { canvas } = timeline;
    /** @type {{x: number, dragged: boolean} | null} */
    let press = null;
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
    canvas.addEventListener("dblclick", () => timeline.reveal(timeline.choice?.to === Infinity || !timeline.choice ? timeline.data : timeline.choice));
}

/** @param {Timeline} timeline */
function connectZoom(timeline) {
    /** @param {WheelEvent} event */
    const onWheel = (event) => {
        if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
            timeline.pan((event.deltaX || event.deltaY) * timeline.nsPerPixel);
        } else if (event.offsetX >= TIMELINE.gutter) {
            timeline.zoom(Math.exp(event.deltaY * (event.deltaMode ? 0.1 : 0.003)), timeline.timeAt(event.offsetX));
        } else {
            return;
        }
        event.preventDefault();
    };
    timeline.canvas.addEventListener("wheel", onWheel, { passive: false });
    window.addEventListener("keydown", (event) => {
        const span = timeline.to - timeline.from;
        if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) {
            return;
        }
        if (event.code === "KeyW" || event.code === "KeyS") {
            timeline.zoom(event.code === "KeyW" ? 0.7 : 1 / 0.7, timeline.from + span / 2);
        } else if (event.code === "KeyA" || event.code === "KeyD") {
            timeline.pan((event.code === "KeyA" ? -span : span) / 8);
        }
    });
}
