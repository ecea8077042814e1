// The page for playing and analysing. This file decides which game it shows.

import { App } from "./play/app.js";
import { Game } from "./play/game.js";
import { findGame, recentGames } from "./play/library.js";
import { addNewGame } from "./play/new-game.js";
import { addOpening } from "./play/opening.js";
import { addRules } from "./play/rules.js";
import { Server } from "./play/server.js";
import { addSharing } from "./play/sharing.js";
import { $, element } from "./shared/dom.js";

let hasStarted = false;
const server = new Server(() => (server.offer && !hasStarted ? start() : app.redraw()));
const app = new App(server);

async function start() {
  hasStarted = true;
  await followAddress();
  if (!app.game) await app.open(newGame("play"), { isNew: false });
  for (const add of [addNewGame, addOpening, addSharing, addRules]) add(app);
  document.querySelectorAll("dialog").forEach(addCloseButton);
  window.onhashchange = followAddress;
  $("to-play").onclick = switchTo("play", () => latestGame("play"));
  $("to-analyse").onclick = switchTo("analyse", () =>
    app.game.end.ply || app.game.start ? analysisOf(app.game) : latestGame("analyse"),
  );
  $("review-game").onclick = () => app.open(analysisOf(app.game));
}

function addCloseButton(dialog) {
  const onclick = () => dialog.close();
  dialog.append(element("button", { className: "close", ariaLabel: "Close", onclick }, "×"));
}

function followAddress() {
  const address = location.hash.slice(1);
  const id = findGame(address)?.id;
  const isBare = ["", "play", "analyse"].includes(address);
  app.letGo();
  const game = isBare ? latestGame(address || "play") : Game.at(server, address, id && { id });
  return app.open(game, { isNew: false });
}

function switchTo(mode, gameFor) {
  return (event) => {
    event.preventDefault();
    if (app.game.mode !== mode) app.open(gameFor());
  };
}

function newGame(mode) {
  const levels = [null, mode === "play" ? server.offer.uttt.level : null];
  return Game.open(server, { mode, levels });
}

async function latestGame(mode) {
  const latest = recentGames().find((each) => each.mode === mode);
  return latest ? Game.at(server, latest.address, { id: latest.id }) : newGame(mode);
}

// A copy of a played game, which keeps the variations from when it was last analysed.
async function analysisOf(played) {
  const id = `${played.id} analysed`;
  const { address } = recentGames().find((each) => each.id === id) ?? played;
  const names = [played.nameOf(0), played.nameOf(1)];
  const game = await Game.at(server, address, { id, mode: "analyse", names, levels: [null, null] });
  const end = await game.add(game.root, played.end.moves());
  end.promote();
  game.result = game.end === end ? played.result : null;
  game.current = game.root.line()[played.current.ply];
  return game;
}
