// The kernel zips the folder or copies the lesson. This side saves the notebook first and starts the download.

const MILLISECONDS_TO_SAVE = 1200;
const MILLISECONDS_TO_ANSWER = 10000;
const NO_ANSWER = "The kernel is busy or has stopped. Run this cell again, then press the button.";

/**
 * A widget cannot reach JupyterLab's commands, but it can press their keys.
 * @param {HTMLElement} inside
 */
function saveNotebook(inside) {
  const modifier = navigator.userAgent.includes("Mac") ? { metaKey: true } : { ctrlKey: true };
  inside.dispatchEvent(new KeyboardEvent("keydown", { key: "s", keyCode: 83, bubbles: true, ...modifier }));
  return new Promise((resolve) => setTimeout(resolve, MILLISECONDS_TO_SAVE));
}

/** @param {BlobPart} archive */
function download(archive) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([archive], { type: "application/zip" }));
  link.download = "taskflow-lab-work.zip";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), MILLISECONDS_TO_ANSWER);
}

/**
 * @param {string} label
 * @param {() => void} onClick
 */
function button(label, onClick) {
  const element = document.createElement("button");
  element.className = "jupyter-button";
  element.style.cssText = "width: auto; margin: 2px 8px 2px 0; padding: 0 14px";
  element.textContent = label;
  element.addEventListener("click", onClick);
  return element;
}

/** @param {{model: any, el: HTMLElement}} view */
function render({ model, el }) {
  // Every view of the widget hears every answer, and only the one that asked should download.
  const asker = String(Math.random());
  const status = document.createElement("span");
  status.setAttribute("role", "status");
  let patience = 0;

  /** @param {string} action */
  function ask(action) {
    clearTimeout(patience);
    patience = window.setTimeout(() => (status.textContent = NO_ANSWER), MILLISECONDS_TO_ANSWER);
    model.send({ action, asker });
  }

  /**
   * @param {{asker: string, text: string}} answer
   * @param {BlobPart[]} buffers
   */
  function hear(answer, buffers) {
    if (answer.asker !== asker) return;
    clearTimeout(patience);
    status.textContent = answer.text;
    if (buffers.length) download(buffers[0]);
  }

  async function saveAndDownload() {
    status.textContent = "Saving…";
    await saveNotebook(el);
    ask("download");
  }

  model.on("msg:custom", hear);
  el.append(
    button("Download all my work", saveAndDownload),
    button("Fresh copy of this lesson", () => ask("copy")),
    status,
  );
  return () => model.off("msg:custom", hear);
}

export default { render };
