// The dialog with the rules, and its picture.

import { Board } from "./board.js";
import { $, addCloseButton, element } from "./dom.js";
import { GRIDS } from "./grids.js";

const EXAMPLE =
  "O;..@...X..;.......O./........./O......../......O../..X....X./........./X..X..X../........./....O....";
const innerHTML = await (await fetch(new URL("rules.html", import.meta.url))).text();

// `shown` returns the `kind`, `rules` and `mode` of the game on the page.
export function addRules(shown) {
  const dialog = element("dialog", { id: "rules", ariaLabel: "How to play", innerHTML });
  addCloseButton(document.body.appendChild(dialog));
  new Board($("example"), () => {}).draw({ grid: GRIDS.uttt, position: EXAMPLE, lastMove: "ec" });
  $("show-rules").onclick = () => {
    for (const key of ["kind", "rules", "mode"]) {
      for (const part of dialog.querySelectorAll(`[data-${key}]`)) {
        part.hidden = !part.dataset[key].split(" ").includes(shown()[key]);
      }
    }
    dialog.showModal();
  };
}
