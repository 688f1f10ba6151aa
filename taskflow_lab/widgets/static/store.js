// The XCom store pane. The row that is being pushed or pulled lights up.
import { h, pane, plain, setAttribute, setText } from "./dom.js";
import { RUN } from "./reel.js";
import { createRows } from "./rows.js";

/** @param {import("./reel.js").Reel} reel @param {import("./reel.js").Words} words */
export function createStore(reel, words) {
  const { labels } = reel.recording.drawing;
  const rows = createRows(22, { role: "rowgroup" });
  /** @type {string[]} */
  const columns = words.columns;
  const headings = h(
    "div",
    { class: "tfl-xcom", role: "row" },
    ...columns.map((name) => h("span", { role: "columnheader" }, name)),
  );
  const table = h(
    "div",
    { class: "tfl-table", role: "table", "aria-label": words.store },
    headings,
    rows.element,
  );
  const empty = h("p", { class: "tfl-empty" });
  const note = h("span", { class: "tfl-note" });
  const element = pane(words.store, table, note);
  element.classList.add("tfl-store");
  element.append(empty);

  /** @param {number} step */
  function show(step) {
    const { xcom, phase } = reel.step(step);
    const entries = reel.entries("xcom", step);
    const [action, node, index, key] = xcom ?? [];
    // A pull with no map index reads the rows of all the instances.
    const isLit = (/** @type {any[]} */ row) =>
      row[1] === node && row[3] === key && (row[2] === index || index < 0);
    const lit = xcom ? entries.findIndex(([, row]) => isLit(row)) : -1;
    const reveal = lit >= 0 ? lit : entries.length - 1;
    table.hidden = !entries.length;
    empty.hidden = entries.length > 0;
    setAttribute(table, "aria-rowcount", entries.length + 1);
    setText(empty, phase === RUN ? words.notPushed : words.notRunYet);
    setText(note, lit >= 0 ? words[action] : "");
    rows.show(
      {
        count: entries.length,
        identity: (place) => `${entries[place][1]} ${isLit(entries[place][1]) && action}`,
        make(place) {
          const row = entries[place][1];
          const cells = [labels[row[1]], `${row[2]}`, row[3], row[4], plain(row[5])];
          const attributes = { class: "tfl-xcom", role: "row", "data-lit": isLit(row) && action };
          return h("div", attributes, ...cells.map((text) => h("code", { role: "cell", title: text }, text)));
        },
      },
      entries.length ? [reveal, reveal] : null,
    );
  }

  return { element, show, destroy: rows.destroy };
}
