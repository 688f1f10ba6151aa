// Keeps a widget's `step` in sync without making a step wait for the kernel.

const QUIET_MS = 250;

/**
 * @typedef {object} Model what anywidget gives a view
 * @property {(name: string) => any} get
 * @property {(name: string, value: unknown) => void} set
 * @property {() => void} save_changes
 * @property {(event: string, listener: (...values: any[]) => void) => void} on
 * @property {(event: string, listener: (...values: any[]) => void) => void} off
 * @property {(message: unknown) => void} send
 */

/**
 * Call the result with each step shown. The kernel hears of it once the keys have gone quiet.
 * @param {Model} model
 * @param {(step: number) => void} go called when the kernel, or another view, changes the step
 */
export function syncStep(model, go) {
  let timer = 0;
  let speaking = false;
  /** @type {Record<string, number> | null} */
  let unsent = null;

  function flush() {
    const values = unsent;
    forget();
    if (!values || Object.entries(values).every(([name, value]) => model.get(name) === value)) return;
    speaking = true;
    for (const [name, value] of Object.entries(values)) model.set(name, value);
    speaking = false;
    model.save_changes();
  }

  function forget() {
    clearTimeout(timer);
    unsent = null;
  }

  function heard() {
    if (speaking) return;
    forget();
    go(model.get("step"));
  }

  /** @param {number} step @param {Record<string, number>} [others] more traits to send along */
  function report(step, others = {}) {
    forget();
    unsent = { ...others, step };
    timer = window.setTimeout(flush, QUIET_MS);
  }

  model.on("change:step", heard);
  function destroy() {
    forget();
    model.off("change:step", heard);
  }
  return Object.assign(report, { flush, forget, destroy });
}
