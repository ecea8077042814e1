// The dialog that copies or saves the game.

import { $, element, setText } from "../shared/dom.js";

export function addSharing(app) {
  $("show-share").onclick = () => {
    const { start, end, current, address } = app.game;
    const moves = end.moves().join(" ");
    $("share-address").value = new URL(`play#${address}`, location.href);
    $("share-moves").value = start ? `${start}\n${moves}` : moves;
    $("share-position").value = current.position;
    for (const button of $("share").querySelectorAll(".copy")) setText(button, "Copy");
    $("share").showModal();
  };

  for (const button of $("share").querySelectorAll(".copy")) {
    button.onclick = () => {
      button.previousElementSibling.select();
      document.execCommand("copy"); // `navigator.clipboard` is missing over http from another machine
      button.focus();
      setText(button, "Copied");
    };
  }

  $("save").onclick = async () => {
    const { game, server } = app;
    const moves = game.last.moves();
    const names = [0, 1].map((player) => game.nameOf(player));
    const { text } = await server.ask({
      ask: "write",
      ...game.about(game.root, moves),
      names,
      opening: game.opening,
      result: game.last === game.final ? game.result : null,
    });
    element("a", {
      href: `data:application/jsonl,${encodeURIComponent(text)}`,
      download: "game.jsonl",
    }).click();
  };
}
