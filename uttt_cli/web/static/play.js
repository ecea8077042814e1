// The page for playing and analysing. This file decides which game it shows.

import { App } from "./play/app.js";
import { Game } from "./play/game.js";
import { canPlay, contentOf, covers, openSaved, recentGames } from "./play/library.js";
import { addNewGame } from "./play/new-game.js";
import { addOpening } from "./play/opening.js";
import { Server } from "./play/server.js";
import { addSharing } from "./play/sharing.js";
import { $, addCloseButton } from "./shared/dom.js";
import { addRules } from "./shared/rules.js";

let hasStarted = false;
const server = new Server(() => (server.offer && !hasStarted ? start() : app.redraw()));
const app = new App(server);

async function start() {
  hasStarted = true;
  await followAddress();
  if (!app.game) await app.open(newGame("play"), { isNew: false });
  for (const add of [addNewGame, addOpening, addSharing]) add(app);
  document.querySelectorAll("dialog").forEach(addCloseButton);
  addRules(() => app.game);
  window.onhashchange = followAddress;
  $("to-play").onclick = switchTo("play", () => latestGame("play"));
  $("to-analyse").onclick = switchTo("analyse", () =>
    app.game.end.ply || app.game.start ? analysisOf(app.game) : latestGame("analyse"),
  );
  $("review-game").onclick = () => app.open(analysisOf(app.game));
}

// An entry of the browser's history leads to its game as that is now, but a reload loses no move.
function followAddress() {
  const address = location.hash.slice(1);
  const isSame = (each) => contentOf(each.address) === contentOf(address);
  const games = recentGames();
  const isLater = (each) => each.id === history.state?.id && (app.game || covers(each, address));
  const known = games.find(isLater) ?? games.find(isSame);
  app.letGo();
  const game = ["", "play", "analyse"].includes(address)
    ? latestGame(address || "play")
    : known
      ? openSaved(server, isSame(known) ? { ...known, address } : known)
      : Game.at(server, address);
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
  const latest = recentGames().find((each) => each.mode === mode && canPlay(server, each));
  return latest ? openSaved(server, latest) : newGame(mode);
}

// A copy of a played game, which keeps the variations from when it was last analysed.
async function analysisOf(played) {
  const id = `${played.id} analysed`;
  const known = recentGames().find((each) => each.id === id);
  const names = [played.nameOf(0), played.nameOf(1)];
  const fields = { id, mode: "analyse", names, levels: [null, null], isPaused: false };
  const game = await (known
    ? openSaved(server, known, fields)
    : Game.at(server, played.address, fields));
  const end = (await game.prepare(game.root, played.end.moves()))();
  end.promote();
  const stopped = end.children.length ? { ending: "abandoned", winner: null } : null;
  game.finish(played.result ?? stopped, end);
  game.current = game.root.line()[played.current.ply];
  return game;
}
