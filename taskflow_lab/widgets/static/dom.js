// Small helpers for making elements. Text only ever becomes text nodes, never markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} [attributes] a function under "onclick" and the like is a listener
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), (event) => value(event));
    else setAttribute(element, name, value);
  }
  for (const child of children) {
    if (child || child === 0) element.append(typeof child === "number" ? String(child) : child);
  }
  return element;
}

/**
 * False, null and undefined remove the attribute. One that already has the value is left alone.
 * @param {Element} element @param {string} name @param {unknown} value
 */
export function setAttribute(element, name, value) {
  const text =
    value === false || value === null || value === undefined ? null : value === true ? "" : `${value}`;
  if (element.getAttribute(name) === text) return;
  if (text === null) element.removeAttribute(name);
  else element.setAttribute(name, text);
}

/** @param {Element} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string | number} value */
export function plain(value) {
  return typeof value === "number" ? value.toLocaleString("en-US") : value;
}

/** @param {string} template @param {(string | number)[]} values */
export function fill(template, ...values) {
  let used = 0;
  return template.replace(/\{\}/g, () => plain(values[used++]));
}

/**
 * The counterpart of `Text` in views/text.py: text arguments and `backticked` words are set as code.
 * @param {string} template @param {(string | number)[]} values
 * @returns {(Node | string)[]}
 */
export function sentence(template, values) {
  let used = 0;
  return template.split(/(\{\}|`[^`]*`)/).map((piece, position) => {
    if (position % 2 === 0) return piece;
    const value = piece === "{}" ? values[used++] : piece.slice(1, -1);
    return typeof value === "number" ? plain(value) : h("code", {}, value);
  });
}

/**
 * @param {string} title @param {HTMLElement} body @param {Child[]} tools
 * @returns {HTMLElement}
 */
export function pane(title, body, ...tools) {
  const heading = h("header", {}, h("span", { class: "tfl-pane-title" }, title), ...tools);
  return h("section", { class: "tfl-pane", "aria-label": title }, heading, body);
}

/** @param {string} label @param {Child} content @param {() => void} onclick */
export function iconButton(label, content, onclick) {
  return h(
    "button",
    { type: "button", class: "tfl-button", title: label, "aria-label": label, onclick },
    content,
  );
}

/** @param {string} path on a 16 by 16 grid */
export function icon(path) {
  const holder = h("span", { class: "tfl-icon", "aria-hidden": "true" });
  holder.innerHTML = `<svg viewBox="0 0 16 16"><path d="${path}"/></svg>`;
  return holder;
}

/**
 * How many of the ascending `numbers` are at most `limit`.
 * @param {number[]} numbers @param {number} limit
 */
export function countUpTo(numbers, limit) {
  let low = 0;
  let high = numbers.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
