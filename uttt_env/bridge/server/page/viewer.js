// The page: everything on it is drawn from the session and from `review`.

import { Board, LETTERS, moveName, parsePosition } from "./board.js";
import { Session } from "./session.js";

const $ = (id) => document.getElementById(id);
const cards = [...document.querySelectorAll(".player")];
const session = new Session(redraw);
const board = new Board($("board"), (action) => session.move(action));
let review = null; // { game, index } while an earlier position is shown
let isDrawDue = false;

function shown() {
  const game = review?.game ?? session.games.at(-1);
  return { game, index: Math.min(review?.index ?? Infinity, game.frames.length - 1) };
}

function goTo(index, game = shown().game) {
  const isLive = game === session.games.at(-1) && index >= game.frames.length - 1;
  review = isLive ? null : { game, index: Math.max(0, index) };
  redraw();
}

const step = (moves) => goTo(shown().index + moves);
const goLive = () => goTo(Infinity, session.games.at(-1));

function redraw() {
  if (!isDrawDue && session.view) requestAnimationFrame(draw);
  isDrawDue = Boolean(session.view);
}

function draw() {
  isDrawDue = false;
  const { view, isOnline, player } = session;
  const { game, index } = shown();
  const { position, action } = game.frames[index];
  const { mover, forced } = parsePosition(position);
  const isOver = game.isOver && index === game.frames.length - 1;
  const isRunning = isOnline && view.phase === "playing";
  const isOurTurn = isRunning && !review && mover === "XO"[player];
  const wantsAnalysis = $("overlay").checked && view.analyst !== null;
  const analysis = wantsAnalysis && !isOver && isOnline ? session.analysis(position) : null;

  board.draw({
    position,
    lastAction: action,
    isOver: isOver || !(review || isRunning),
    clickable: isOurTurn ? view.legal : [],
    shares: new Map(analysis?.moves),
  });
  const where = forced < 0 ? "any open board" : `board ${LETTERS[forced]}`;
  drawStatus({ game, index, mover, where, isOver, isOurTurn });
  drawPlayers(isRunning && !review ? mover : null);
  drawAnalysis(analysis, mover, isOver ? game : null);
  drawHistory(game, index);
  $("position").textContent = position;
  $("connection").textContent = isOnline ? `${view.rules} rules` : "offline";
  $("connection").classList.toggle("is-online", isOnline);
}

function result(game) {
  if (!game.isOver) return game === session.games.at(-1) ? "current" : "abandoned";
  return game.winner === null ? "drawn" : `won by ${"XO"[game.winner]}`;
}

function drawStatus({ game, index, mover, where, isOver, isOurTurn }) {
  const { view, isOnline, player } = session;
  let [text, ink] = [`${mover} to play in ${where}`, mover];
  if (!isOnline && !review) {
    [text, ink] = ["No connection. Trying again…", ""];
  } else if (isOver) {
    ink = "XO"[game.winner] ?? "";
    text = !ink ? "Draw" : game.winner === player && !review ? "You win" : `${ink} wins`;
  } else if (review) {
    text = `Move ${index} of ${game.frames.length - 1} · ${text}`;
  } else if (view.phase === "waiting") {
    const missing = view.seats.every((name) => name === null) ? "two players" : "a second player";
    [text, ink] = [`Waiting for ${missing}`, ""];
  } else if (view.phase === "starting") {
    text = `Game ${game.number} is starting · ${mover} opens`;
  } else if (isOurTurn) {
    text = `Your move, in ${where}`;
  }
  if ($("status").textContent !== text) $("status").textContent = text; // it is read aloud
  $("status").className = ink;
  document.title = `${isOurTurn ? "Your move · " : ""}Ultimate Tic-Tac-Toe`;
}

function drawPlayers(mover) {
  const { view, isOnline, player } = session;
  cards.forEach((card, seat) => {
    const [name, isOurs] = [card.querySelector(".name"), seat === player];
    const canSit = isOnline && view.seats[seat] === null && player === null;
    card.classList.toggle("is-to-move", "XO"[seat] === mover);
    card.querySelector(".wins").textContent = view.wins[seat];
    name.textContent = name.title = isOurs ? "You" : (view.seats[seat] ?? "Empty seat");
    name.hidden = canSit;
    card.querySelector(".sit").hidden = !canSit;
    card.querySelector(".leave").hidden = !isOurs;
  });
  $("draws").textContent = view.draws;
}

function drawAnalysis(analysis, mover, finished) {
  $("analysis").hidden = session.view.analyst === null;
  $("analyst").textContent = $("analyst").title = session.view.analyst;
  $("opinion").hidden = !$("overlay").checked;
  let text = analysis?.error ?? (analysis ? "No value" : "Thinking…");
  if (finished) {
    text = "The game is over";
    $("balance").style.setProperty("--value", [1, -1][finished.winner] ?? 0);
  }
  if (typeof analysis?.value === "number") {
    const forX = mover === "X" ? analysis.value : -analysis.value;
    $("balance").style.setProperty("--value", forX);
    text = `${forX < 0 ? "O" : "X"} +${Math.abs(forX).toFixed(2)}`;
  }
  const best = (analysis?.moves ?? []).toSorted((a, b) => b[1] - a[1]).slice(0, 3);
  $("value").textContent = text;
  $("favourites").textContent = best
    .filter(([, share]) => share >= 0.005)
    .map(([action, share]) => `${moveName(action)} ${Math.round(100 * share)}%`)
    .join("   ");
}

// Reuses the elements that are there, so that focus and open menus survive a move.
function fill(parent, items, create, update) {
  while (parent.children.length > items.length) parent.lastChild.remove();
  items.forEach((item, n) => update(parent.children[n] ?? parent.appendChild(create(n)), item, n));
}

function newMoveItem(n) {
  const item = document.createElement("li");
  const button = item.appendChild(document.createElement("button"));
  button.tabIndex = -1; // the slider and the step buttons do the same by keyboard
  button.onclick = () => goTo(n + 1);
  return item;
}

function drawHistory(game, index) {
  const [list, last] = [$("moves"), game.frames.length - 1];
  fill(list, game.frames.slice(1), newMoveItem, ({ firstChild: button }, frame, n) => {
    button.textContent = moveName(frame.action);
    button.className = game.frames[n].position[0];
    button.ariaCurrent = n + 1 === index;
  });
  list.scrollTop = (list.children[index - 1]?.offsetTop ?? 0) - list.clientHeight / 2;

  fill($("games"), session.games, () => new Option(), (option, each) => {
    option.textContent = `Game ${each.number}, ${result(each)}`;
  });
  $("games").selectedIndex = session.games.indexOf(game);
  $("games").hidden = game.number === 0;

  Object.assign($("slider"), { max: last, value: index });
  $("to-start").ariaDisabled = $("back").ariaDisabled = index === 0;
  $("forward").ariaDisabled = index === last;
  $("live").ariaDisabled = !review;
  $("live").classList.toggle("primary", review !== null);
}

const KEYS = {
  ",": () => step(-1),
  ".": () => step(1),
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  Home: () => goTo(0),
  End: goLive,
  p: () => $("overlay").click(),
  ...Object.fromEntries([...LETTERS].map((letter) => [letter, () => board.type(letter)])),
};

document.onkeydown = (event) => {
  const respond = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  const isForBrowser = event.ctrlKey || event.metaKey || event.altKey;
  if (!respond || isForBrowser || event.target === $("games") || !session.view) return;
  event.preventDefault();
  respond();
};

cards.forEach((card, player) => {
  card.querySelector(".leave").onclick = () => session.send({ action: "leave" });
  card.querySelector(".sit").onclick = () => {
    session.send({ action: "sit", player });
    goLive();
  };
});
$("to-start").onclick = KEYS.Home;
$("back").onclick = KEYS.ArrowLeft;
$("forward").onclick = KEYS.ArrowRight;
$("live").onclick = goLive;
$("slider").oninput = ({ target }) => goTo(target.valueAsNumber);
$("games").onchange = ({ target }) => goTo(Infinity, session.games[target.selectedIndex]);
$("overlay").onchange = redraw;
