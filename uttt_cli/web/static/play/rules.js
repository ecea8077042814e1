// The dialog with the rules, and its picture.

import { Board } from "../shared/board.js";
import { $ } from "../shared/dom.js";
import { GRIDS } from "../shared/grids.js";

const EXAMPLE =
  "O;..@...X..;.......O./........./O......../......O../..X....X./........./X..X..X../........./....O....";

export function addRules(app) {
  new Board($("example"), () => {}).draw({ grid: GRIDS.uttt, position: EXAMPLE, lastMove: "ec" });
  $("show-rules").onclick = () => {
    for (const part of $("rules").querySelectorAll("[data-kind]")) {
      part.hidden = part.dataset.kind !== app.game.kind;
    }
    for (const part of $("rules").querySelectorAll("[data-rules]")) {
      part.hidden = part.dataset.rules !== app.game.rules;
    }
    $("rules").showModal();
  };
}
