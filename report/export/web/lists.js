// The HTML page's lists, whose rows can be picked with the pointer or the keys.
"use strict";

/** @typedef {{cells: string[], pick?: () => void, chosen?: boolean}} ListRow */

const LISTED = 100;

/** @param {string} tag @param {string} text */
function textElement(tag, text) {
    const element = document.createElement(tag);
    element.textContent = text;
    return element;
}

/** Only one row of a list is a stop for Tab. The arrows move among them.
 * @param {ListRow} row */
function rowElement({ cells, pick = () => {}, chosen }) {
    const element = document.createElement("tr");
    element.append(...cells.map((text) => textElement("td", text)));
    element.tabIndex = -1;
    element.classList.toggle("chosen", chosen === true);
    element.addEventListener("click", pick);
    element.addEventListener("keydown", (event) => {
        if (event.key === "Enter" || event.key === " ") {
            pick();
        } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
            const next = event.key === "ArrowDown" ? element.nextElementSibling : element.previousElementSibling;
            /** @type {HTMLElement | null} */ (next)?.focus();
        } else {
            return;
        }
        event.preventDefault();
    });
    return element;
}

/**
 * Shows the first items, and a last row that says how many more there are and shows them.
 * @template T
 * @param {string} id @param {T[]} items @param {(item: T) => ListRow} rowOf
 */
function fillList(id, items, rowOf, shown = LISTED) {
    const body = byId(id);
    const focused = [...body.children].findIndex((row) => row === document.activeElement);
    const rows = items.slice(0, shown).map((item) => rowElement(rowOf(item)));
    if (items.length > shown) {
        const cells = [`${formatCount(items.length - shown)} more: click to show ${LISTED} of them`];
        const more = rowElement({ cells, pick: () => fillList(id, items, rowOf, shown + LISTED) });
        more.className = "more";
        more.cells[0].colSpan = rows[0].cells.length;
        rows.push(more);
    }
    body.replaceChildren(...rows);
    if (rows.length) {
        rows[0].tabIndex = 0;
        rows[Math.min(focused, rows.length - 1)]?.focus({ preventScroll: true });
    }
}
