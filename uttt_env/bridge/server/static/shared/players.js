// The two cards that name the players.

import { newMark } from "./board.js";
import { element } from "./dom.js";

export function addPlayerCard(parent, mark) {
  const name = element("span", { className: "name" });
  const card = element("div", { className: `card player ${mark}`, role: "group", ariaLabel: mark });
  parent.appendChild(card).append(newMark(mark), name);
  return {
    card,
    draw(text, isToMove) {
      name.textContent = name.title = text;
      card.classList.toggle("is-to-move", isToMove);
    },
  };
}
