// Stepping through a game and typing moves, by button and by key.

import { element, svg } from "./dom.js";

const STEPS = [
  ["First position", "Home", "M7 6v12M17 6l-6 6 6 6"],
  ["Previous move", ",", "M15 6l-6 6 6 6"],
  ["Next move", ".", "M9 6l6 6-6 6"],
  ["Last position", "End", "M17 6v12M7 6l6 6-6 6"],
];
const ALIASES = { ArrowLeft: ",", ArrowRight: ".", Backspace: "Escape" };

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

function isForBrowser({ key, target, ctrlKey, metaKey, altKey }) {
  const isForMenu = target.matches("select") && /^(Arrow(Up|Down)|Escape)$/.test(key);
  const presses = key === " " && target.matches("button, select, input, a");
  return (
    ctrlKey || metaKey || altKey || isForMenu || presses || document.querySelector("dialog[open]")
  );
}
