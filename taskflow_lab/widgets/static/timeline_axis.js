// "Runs in time": for each run, the interval that it covers against the time when it really ran.
import { fill, h, pane, setText } from "./dom.js";
import { dateAndTime, stamp, stateWords, valueAt } from "./timeline_data.js";

const RUNS_ON_A_PAGE = 8;
const MOST_TICKS = 7;
const DAY = 86400;
const TICK_SECONDS = [1, 5, 15, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 43200];
const TICK_DAYS = [1, 2, 7, 14, 30, 91, 365, 3650, 36500];

/** @param {import("./timeline_data.js").Data} data */
export function createAxis(data) {
  const { words, runs, steps } = data;
  const lanes = h("div", { class: "tfl-lanes" });
  lanes.style.setProperty("--tfl-lanes", `${Math.max(2, Math.min(runs.length, RUNS_ON_A_PAGE))}`);
  const note = h("span", { class: "tfl-note" });
  const key = (/** @type {string} */ shape, /** @type {string} */ label) =>
    h("span", { class: "tfl-key" }, h("i", { class: shape, "data-state": "success" }), label);
  const keys = [key("tfl-dated", words.dated), key("tfl-covers", words.interval), key("tfl-ran", words.ran)];
  const element = pane(words.axis, lanes, note, ...keys);
  element.classList.add("tfl-axis");
  const endOfTime = steps[steps.length - 1][0];

  /** A page keeps one scale, so that nothing moves while its runs play out. @param {number} first */
  function spanOf(first) {
    const page = runs.slice(first, first + RUNS_ON_A_PAGE);
    const from = Math.min(first ? Infinity : 0, ...page.flatMap((run) => [run.dated, run.times[0]]));
    const next = runs[first + RUNS_ON_A_PAGE]?.times[2] ?? endOfTime;
    const to = Math.max(next, from + 60, ...page.flatMap((run) => [run.dated, run.times[4] ?? endOfTime]));
    return [from - (to - from) * 0.02, to + (to - from) * 0.03];
  }

  /** @param {number} from @param {number} to */
  function ticksOf(from, to) {
    const sizes = [...TICK_SECONDS, ...TICK_DAYS.map((days) => days * DAY)];
    const size = sizes.find((each) => (to - from) / each <= MOST_TICKS) ?? to - from;
    const ticks = [];
    for (let at = Math.ceil((data.origin + from) / size) * size - data.origin; at <= to; at += size) {
      const { date, time, minutes } = dateAndTime(data, at);
      const day = size > 30 * DAY ? date : date.slice(5);
      ticks.push({ at, label: time === "00:00:00" ? day : size < 60 ? time : minutes });
    }
    return ticks;
  }

  /** From when to when the DAG has been paused, as far as `step`. @param {number} step */
  function pausesUpTo(step) {
    const pauses = [];
    for (let at = 0; at < data.paused.length && data.paused[at] <= step; at += 2) {
      const [began, isPaused, ended = step] = data.paused.slice(at, at + 3);
      if (isPaused) pauses.push([steps[began][0], steps[Math.min(ended, step)][0]]);
    }
    return pauses;
  }

  /** @param {import("./timeline_data.js").Moment} moment */
  function show({ step, time, made, focus, run: lit }) {
    const first = Math.floor(Math.max(focus, 0) / RUNS_ON_A_PAGE) * RUNS_ON_A_PAGE;
    const shown = runs.slice(first, Math.min(made, first + RUNS_ON_A_PAGE));
    const [from, to] = spanOf(first);
    const along = (/** @type {number} */ at) => ((Math.min(at, to) - from) / (to - from)) * 100;
    /** @param {string} kind @param {number} start @param {number} [end] @param {string} [text] */
    function shape(kind, start, end = start, text = "") {
      const made = h("i", { class: kind }, text);
      made.style.left = `${along(start)}%`;
      if (end > start) made.style.width = `${along(end) - along(start)}%`;
      return made;
    }
    const rows = shown.map((run, offset) => {
      const [start, end, , started, ended] = run.times;
      const [number, state] = [first + offset, valueAt(run.states, step)];
      const begun = state === "queued" || started === null ? null : started;
      const until = Math.min(time, ended ?? time);
      const title = fill(words.openRun, number + 1, stamp(data, run.dated), state);
      return h(
        "button",
        {
          type: "button",
          class: "tfl-lane",
          "data-run": number,
          "data-state": state,
          "data-lit": number === lit,
          title,
        },
        h(
          "span",
          { class: "tfl-lane-name" },
          h("b", {}, fill(words.run, number + 1)),
          h("span", { class: "tfl-lane-date" }, run.manual ? words.manual : stamp(data, run.dated)),
          h("span", { class: "tfl-lane-state" }, stateWords(data, state)),
        ),
        h(
          "span",
          { class: "tfl-strip" },
          (begun ?? time) > end && shape("tfl-waited", end, begun ?? time),
          end > start && shape("tfl-covers", start, end),
          begun !== null && shape("tfl-ran", begun, until),
          shape("tfl-dated", run.dated),
        ),
      );
    });
    const ticks = ticksOf(from, to).map(({ at, label }) => shape("tfl-tick", at, at, label));
    const pauses = pausesUpTo(step)
      .filter(([start, end]) => end > Math.max(start, from) && start < to)
      .map(([start, end]) => shape("tfl-pause", Math.max(start, from), end, words.paused));
    const marks = [...ticks, ...pauses, shape("tfl-now", time)];
    const scale = h("div", { class: "tfl-scale", "aria-hidden": "true" }, ...marks);
    lanes.replaceChildren(scale, ...(rows.length ? rows : [h("p", { class: "tfl-empty" }, words.noRuns)]));
    const range = fill(words.runsShown, first + 1, first + shown.length, made);
    setText(note, made > RUNS_ON_A_PAGE ? range : made ? words.clickRun : "");
  }

  return { element, show };
}
