// The table's viewer: everything on it is drawn from the session and the playhead.

import { writeAddress } from "./shared/address.js";
import { Board } from "./shared/board.js";
import { addSteps, listenToKeys } from "./shared/controls.js";
import { $, oneEach, setChildren, setText } from "./shared/dom.js";
import { GRIDS } from "./shared/grids.js";
import { RULES, describeResult } from "./shared/messages.js";
import { MoveList } from "./shared/move-list.js";
import { addRules } from "./shared/rules.js";
import { drawOverlay } from "./table/overlay.js";
import { Playhead } from "./table/playhead.js";
import { addSeats } from "./table/seats.js";
import { Session, moveName } from "./table/session.js";

const WARNING_TIME = 30; // seconds before a player loses the seat
const KEYS = {
  Home: () => playhead.goTo(0),
  ",": () => playhead.goTo(playhead.ply - 1),
  ".": () => playhead.goTo(playhead.ply + 1),
  End: () => playhead.goLive(),
  p: () => $("overlay").click(),
};

const grid = GRIDS.uttt;
const session = new Session(() => (session.view ? playhead.follow() : redraw()));
const playhead = new Playhead(session, redraw);
const board = new Board($("board"), (move) => session.move(move));
const moveList = new MoveList($("moves"), (node) => playhead.goTo(node.ply));
const drawSeats = addSeats(session, playhead);
const drawSteps = addSteps($("steps"), { ...KEYS, End: () => playhead.goTo(Infinity) });
const optionOf = oneEach(() => new Option());
let isDrawDue = false;

function redraw() {
  session.forgetOldGames(playhead.game);
  if (!session.view) return setText($("status"), session.trouble);
  document.title = `${isOurTurn() ? "Your move · " : ""}Table · Ultimate Tic-Tac-Toe`;
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

function isOurTurn() {
  const { view, trouble, player } = session;
  return !trouble && view.phase === "playing" && playhead.isLive && playhead.node.player === player;
}

function draw() {
  isDrawDue = false;
  const { view, trouble, player } = session;
  const { game, node, isLive, isAtEnd } = playhead;
  const isOver = isAtEnd && game.ending !== null;
  const isStill = isOver || (isLive && (trouble !== null || view.phase !== "playing"));
  const status = describeStatus(isOver);
  const forWatchers = view.seats.includes(null) ? "Take a seat to play" : "Both seats are taken";

  board.draw({
    grid,
    position: node.position,
    lastMove: node.move,
    isOver: isStill,
    legal: isOurTurn() ? view.legal.map(moveName) : [],
    refusal: isOurTurn() ? null : player === null ? forWatchers : status.text,
    notes: drawOverlay(session, playhead, isOver),
  });
  setText($("status"), status.text);
  $("banner").className = status.ink ?? "";
  $("again").hidden =
    player === null || view.ready[player] || !["waiting", "over"].includes(view.phase);
  drawSeats(isStill ? null : node.player);
  drawHistory();
  $("connection").textContent = trouble ? "offline" : RULES[game.rules];
  drawClock();
  $("connection").classList.toggle("is-online", !trouble);
  for (const link of document.querySelectorAll("[href^=play]")) {
    link.hidden = !view.has_study;
    link.target = player === null ? "" : "_blank"; // so that the seat is kept
  }
}

function drawClock() {
  const left = Math.ceil((session.deadline - performance.now()) / 1000);
  setText($("clock"), !session.trouble && left <= WARNING_TIME ? `${Math.max(left, 0)} s left` : "");
}

function describeStatus(isOver) {
  const { view, trouble, player, newest } = session;
  const { game, node, ply, isLive, isFollowing } = playhead;
  const [ink, where] = ["XO"[node.player], grid.where(node.position)];
  if (trouble && isFollowing) return { text: trouble };
  const missing = view.seats.filter((name) => name === null).length;
  if (isLive && (isOver ? view.ready[player] : view.phase === "waiting")) {
    return { text: `Waiting for ${["the next game", "a second player", "two players"][missing]}` };
  }
  if (isOver) {
    const isOurs = game === newest && game.players[player] === "person";
    const reason = game.isDecided ? grid.reason(node.position, game.winner) : game.note;
    const text = describeResult({ ...game, reason }, isOurs ? player : null);
    return { text, ink: "XO"[game.winner] };
  }
  if (!isFollowing) {
    return { text: `Move ${ply} of ${game.nodes.length - 1} · ${ink} to play${where}`, ink };
  }
  if (isLive && view.phase === "starting") {
    return { text: `Game ${game.number} is starting · ${ink} opens`, ink };
  }
  return { text: isOurTurn() ? `Your move,${where}` : `${ink} to play${where}`, ink };
}

function describeGame(game) {
  if (!game.ending) return game === session.newest ? "current" : "unfinished";
  if (game.ending === "abandoned") return "abandoned";
  return game.winner === null ? "drawn" : `won by ${"XO"[game.winner]}`;
}

function drawHistory() {
  const { game, node, ply, isAtEnd, isLive, isFollowing } = playhead;
  const [root] = game.nodes;
  moveList.draw(root, node, { lastPly: isFollowing ? ply : Infinity });
  for (const each of session.games) {
    const names = each.players.map((name) => name.slice(0, 20)).join(" – ");
    setText(optionOf(each), `Game ${each.number}, ${describeGame(each)}${names && `: ${names}`}`);
  }
  setChildren($("games"), session.games.map(optionOf));
  optionOf(game).selected = true;
  drawSteps({ isFirst: ply === 0, isLast: isAtEnd });
  $("live").ariaDisabled = isLive;
  $("live").classList.toggle("primary", !isLive);
  $("position").textContent = node.position;
  const start = root.player === 0 ? null : root.position; // O may have opened
  const [names, result] = [game.players, game.ending ? game : null];
  $("study").href =
    `play#${writeAddress({ rules: game.rules, start, root, current: node, names, result })}`;
}

listenToKeys(board, () => (session.view ? KEYS : {}));
$("live").onclick = KEYS.End;
$("again").onclick = () => {
  session.playAgain();
  playhead.goLive();
};
$("games").onchange = ({ target }) => playhead.goTo(Infinity, session.games[target.selectedIndex]);
$("overlay").onchange = redraw;
addRules(() => ({ kind: "uttt", rules: playhead.game?.rules, mode: "table" }));
setInterval(drawClock, 500);
