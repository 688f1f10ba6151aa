// The "Your code" pane: the exact expression of a step is marked, and findings stand in the margin.
import { h, iconButton, pane, setText } from "./dom.js";
import { createRows } from "./rows.js";

/** @typedef {import("./reel.js").Finding} Finding */

/**
 * @param {import("./reel.js").Recording} recording
 * @param {import("./reel.js").Words} words
 * @param {(finding: Finding) => void} onFinding
 */
export function createSource(recording, words, onFinding) {
  const { sources, spans } = recording;
  const rows = createRows(19, { class: "tfl-code" });
  const name = h("span", { class: "tfl-note" });
  const body = sources.length ? rows.element : h("p", { class: "tfl-empty" }, words.noCode);
  const element = pane(words.code, body, name);
  element.classList.add("tfl-source");
  const widths = sources.map(({ lines }) =>
    lines.reduce((most, runs) => Math.max(most, runs.map((run) => run[1]).join("").length), 0),
  );
  /** @type {Map<string, Finding>} */
  const flagged = new Map();
  for (const finding of recording.findings) {
    const place = finding.span >= 0 && `${spans[finding.span][0]} ${spans[finding.span][1]}`;
    if (place && !flagged.has(place)) flagged.set(place, finding);
  }

  /** @param {number} source @param {number} line @param {number[] | null} marked first and last column */
  function makeLine(source, line, marked, near = false) {
    const text = h("code");
    const mark = h("mark");
    let column = 0;
    for (const [colour, run] of sources[source].lines[line - 1]) {
      // Python counts columns in code points, which are not the units of a JavaScript string.
      const letters = Array.from(run);
      const [from, to] = (marked ?? [Infinity, Infinity]).map((edge) => Math.max(0, edge - column));
      [letters.slice(0, from), letters.slice(from, to), letters.slice(to)].forEach((part, position) => {
        if (!part.length) return;
        const piece = colour ? h("span", { class: `tfl-${colour}` }, part.join("")) : part.join("");
        if (position === 1 && !mark.parentNode) text.append(mark);
        (position === 1 ? mark : text).append(piece);
      });
      column += letters.length;
    }
    const margin = h("span", { class: "tfl-margin" }, line);
    const finding = flagged.get(`${source} ${line}`);
    if (finding) {
      const label = words.severities[finding.severity];
      const flag = iconButton(`${label}: ${finding.message}`, label[0], () => onFinding(finding));
      flag.className = "tfl-flag";
      flag.dataset.severity = finding.severity;
      margin.prepend(flag);
    }
    return h("div", { class: "tfl-line", "data-lit": marked ? "exact" : near && "near" }, margin, text);
  }

  /** @param {number} number a span, or -1 @param {number} fallback the span to scroll to if there is none */
  function show(number, fallback) {
    if (!sources.length) return;
    const [source, top, , bottom] = spans[number] ?? (fallback > 0 ? spans[fallback] : opening());
    const [, first, column, last, endColumn, exact] = spans[number] ?? [0, 0, 0, -1, 0, 0];
    const { lines } = sources[source];
    const inside = (/** @type {number} */ line) => first <= line && line <= last;
    const columns = (/** @type {number} */ line) => {
      const indent = Math.max(
        0,
        lines[line - 1]
          .map((run) => run[1])
          .join("")
          .search(/\S/),
      );
      return [line === first ? column : indent, line === last ? endColumn : Infinity];
    };
    setText(name, sources[source].name);
    rows.sheet.style.minWidth = `${widths[source] + 9}ch`;
    rows.show(
      {
        count: lines.length,
        identity: (index) => `${source} ${inside(index + 1) && (exact ? columns(index + 1) : "near")}`,
        make: (index) =>
          makeLine(
            source,
            index + 1,
            exact && inside(index + 1) ? columns(index + 1) : null,
            inside(index + 1),
          ),
      },
      [top - 1, bottom - 1],
    );
    revealSideways();
  }

  /** Before the first step, the code is shown from the first line that any step points at. */
  function opening() {
    return spans.reduce((first, span) => (span[0] === first[0] && span[1] < first[1] ? span : first));
  }

  function revealSideways() {
    const mark = rows.element.querySelector("mark");
    const margin = 64;
    const overflow = mark ? mark.offsetLeft + mark.offsetWidth + 12 - rows.element.clientWidth : 0;
    rows.element.scrollLeft = mark && overflow > 0 ? Math.min(overflow, mark.offsetLeft - margin) : 0;
  }

  return { element, show, destroy: rows.destroy };
}
