// What the page says to its user, and asks of them.

import { $, element, setText } from "./dom.js";

const REMARK_TIME = 4000; // ms
let remarkTimer = null;

export const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;

// A line over the board, which goes away by itself.
export function remark(text) {
  clearTimeout(remarkTimer);
  setText($("remark"), text);
  remarkTimer = setTimeout(() => setText($("remark"), ""), REMARK_TIME);
}

// A line that stays until it is dismissed.
export function notify(text) {
  const dismiss = element("button", { onclick: () => $("notice").replaceChildren() }, "OK");
  $("notice").replaceChildren(element("span", {}, text), dismiss);
}

export function askFirst(question, verb, act) {
  const cancel = element("button", { autofocus: true }, "Cancel");
  const agree = element("button", { className: "primary", onclick: act }, verb);
  const form = element("form", { method: "dialog", className: "buttons" }, cancel, agree);
  const dialog = element("dialog", { ariaLabel: question }, element("p", {}, question), form);
  dialog.onclose = () => dialog.remove();
  document.body.appendChild(dialog).showModal();
}

const CAUSES = {
  resigned: "resigned",
  illegal: "played an illegal move",
  crash: "crashed",
  timeout: "ran out of time",
};

// How a game ended. `ownPlayer` is the side of the one person who played it here, if any.
export function describeResult({ winner, ending }, ownPlayer = null) {
  if (ending === "abandoned") return "Abandoned";
  if (winner === null) return "Draw";
  const [mark, loser] = ["XO"[winner], "OX"[winner]];
  const verdict =
    ownPlayer === null ? `${mark} wins` : `You ${winner === ownPlayer ? "win" : "lose"}`;
  return Object.hasOwn(CAUSES, ending) ? `${verdict}: ${loser} ${CAUSES[ending]}` : verdict;
}

// A value for X, from -1 to 1, as the lead of whoever has it.
export function describeValue({ value, proven }) {
  const leader = value < 0 ? "O" : "X";
  if (proven) return value ? `${leader} wins` : "Draw";
  return Math.abs(value) < 0.005 ? "0.00" : `${leader} +${Math.abs(value).toFixed(2)}`;
}
