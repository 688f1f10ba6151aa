// A run's own player, inside the timeline.
import { mount } from "./player.js";

/**
 * It opens at its end, which is what the click asked about.
 * @param {HTMLElement} element @param {any} words @param {import("./reel.js").Recording[]} recordings
 */
export function mountRun(element, words, recordings) {
  const player = mount(element, { words, recordings, start: recordings[0].steps.length - 1 });
  player.focus();
  return player;
}
