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

// A line that stays until it is dismissed, or replaced by null.
export function notify(text) {
  const dismiss = element("button", { onclick: () => notify(null) }, "OK");
  $("notice").replaceChildren(...(text ? [element("span", {}, text), dismiss] : []));
}

export function askFirst(question, verb, act) {
  const cancel = element("button", { autofocus: true }, "Cancel");
  const agree = element("button", { className: "primary", onclick: act }, verb);
  agree.dataset.once = cancel.dataset.once = "";
  const form = element("form", { method: "dialog", className: "buttons" }, cancel, agree);
  const dialog = element("dialog", { ariaLabel: question }, element("p", {}, question), form);
  dialog.onclose = () => dialog.remove();
  document.body.appendChild(dialog).showModal();
}

export const RULES = {
  standard: "Standard rules",
  most_boards: "Most boards break a tie",
  backend: "Course backend's rules",
};

// `offer` is the server's for one game.
export const describeVariant = ({ title, rules }, name) =>
  rules.length > 1 ? `${title} · ${RULES[name]}` : title;

const CAUSES = {
  resigned: "resigned",
  illegal: "played an illegal move",
  crash: "crashed",
  timeout: "ran out of time",
};

// How a game ended. `ownPlayer` is the side of the one person who played it here, if any.
export function describeResult({ winner, ending, reason }, ownPlayer = null) {
  const own = `You ${winner === ownPlayer ? "win" : "lose"}`;
  const won = ownPlayer === null ? `${"XO"[winner]} wins` : own;
  const verdict = ending === "abandoned" ? "Abandoned" : winner === null ? "Draw" : won;
  const loser = winner === null ? "both" : "OX"[winner];
  const cause = Object.hasOwn(CAUSES, ending) ? `${loser} ${CAUSES[ending]}` : reason;
  return cause ? `${verdict}: ${cause}` : verdict;
}

// A value for X, from -1 to 1, as the lead of whoever has it.
export function describeValue({ value, proven }) {
  const leader = value < 0 ? "O" : "X";
  if (proven) return value ? `${leader} wins` : "Draw";
  return Math.abs(value) < 0.005 ? "0.00" : `${leader} +${Math.abs(value).toFixed(2)}`;
}
