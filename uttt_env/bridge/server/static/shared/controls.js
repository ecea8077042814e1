// Stepping through a game and typing moves, by button and by key.

import { element, svg } from "./dom.js";

const STEPS = [
  ["First position", "Home", "M7 6v12M17 6l-6 6 6 6"],
  ["Previous move", ",", "M15 6l-6 6 6 6"],
  ["Next move", ".", "M9 6l6 6-6 6"],
  ["Last position", "End", "M17 6v12M7 6l6 6-6 6"],
];
const ALIASES = { ArrowLeft: ",", ArrowRight: ".", Backspace: "Escape" };
const DOUBLE_CLICK = { time: 400, distance: 16 }; // ms and px

// `keys` has a function for each of the four steps' keys. Returns one that greys out the buttons.
export function addSteps(parent, keys) {
  const buttons = STEPS.map(([ariaLabel, key, d]) =>
    element(
      "button",
      { ariaLabel, title: `${ariaLabel} (${key})`, onclick: keys[key] },
      svg("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d })),
    ),
  );
  parent.prepend(...buttons);
  return ({ isFirst, isLast }) =>
    buttons.forEach((button, n) => (button.ariaDisabled = n < 2 ? isFirst : isLast));
}

// `keys` returns the functions that keys call at present.
export function listenToKeys(board, keys) {
  listenToClicks();
  document.onkeydown = (event) => {
    if (isForBrowser(event)) return;
    const pressed = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const key = ALIASES[pressed] ?? pressed;
    const typing = /^[a-i1-7]$/.test(key) ? () => board.type(key) : null;
    const respond = { Escape: () => board.cancel(), ...keys() }[key] ?? typing;
    if (!respond) return;
    event.preventDefault();
    respond();
  };
}

// After a button with `data-once`, the second half of a double click is dropped, since something
// else may now lie under it. And a click leaves no focus behind, which Space would press again.
function listenToClicks() {
  let first = null;
  const filter = (event) => {
    const { target, detail, clientX, clientY, timeStamp } = event;
    if (!detail) return; // by keyboard
    const isSecond =
      first &&
      (detail === 2 || timeStamp - first.timeStamp < DOUBLE_CLICK.time) &&
      Math.hypot(clientX - first.clientX, clientY - first.clientY) < DOUBLE_CLICK.distance;
    if (isSecond) {
      event.preventDefault();
      return event.stopPropagation();
    }
    first = target.closest("[data-once]") && event;
    if (!target.closest("dialog")) target.closest("button")?.blur();
  };
  document.addEventListener("click", filter, { capture: true });
}

function isForBrowser({ key, target, ctrlKey, metaKey, altKey }) {
  const isForMenu = target.matches("select") && /^(Arrow(Up|Down)|Escape)$/.test(key);
  const presses = key === " " && target.matches("button, select, input, a");
  const isShortcut = altKey || ((ctrlKey || metaKey) && !/^[yz]$/.test(key));
  return isShortcut || isForMenu || presses || document.querySelector("dialog[open]");
}
