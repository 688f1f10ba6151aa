// Stands in for Jupyter: runs each player's own widget code on the state that the kernel gave it.

/** @typedef {{state: Record<string, any>, buffers?: {path: string[], data: string}[]}} Saved */

/** @type {{texts: string[], players: Record<string, Saved>}} */
const { texts, players } = JSON.parse(document.getElementById("players")?.textContent ?? "");

// Buttons that ask the kernel to run tasks have nobody to ask.
const WITHOUT_A_KERNEL = { _offer: "", _steps_on: false };

/** @param {Saved} saved */
function modelOf({ state, buffers = [] }) {
  /** @type {Record<string, any>} */
  const values = { ...state, ...WITHOUT_A_KERNEL };
  for (const { path, data } of buffers) {
    values[path[0]] = new DataView(Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0)).buffer);
  }
  const ignore = () => {};
  return {
    get: (/** @type {string} */ name) => values[name],
    set: (/** @type {string} */ name, /** @type {unknown} */ value) => (values[name] = value),
    on: ignore,
    off: ignore,
    send: ignore,
    save_changes: ignore,
  };
}

/**
 * @param {Saved} saved
 * @param {HTMLElement} el
 */
async function render(saved, el) {
  const script = new Blob([texts[saved.state._esm]], { type: "text/javascript" });
  const { default: widget } = await import(URL.createObjectURL(script));
  await widget.render({ model: modelOf(saved), el });
}

for (const index of new Set(Object.values(players).map((saved) => saved.state._css))) {
  document.head.appendChild(document.createElement("style")).textContent = texts[index];
}
for (const place of document.querySelectorAll("[data-players]")) {
  place.replaceChildren();
  for (const name of place.getAttribute("data-players")?.split(" ") ?? []) {
    render(players[name], place.appendChild(document.createElement("div")));
  }
}
