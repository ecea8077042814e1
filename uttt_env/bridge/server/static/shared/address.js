// A game as the part of an address after the "#", such as v=1&moves=ee.ea(eb.be)ae&at=2.

import { Node } from "./tree.js";

const VERSIONS = ["1", "2"]; // the second adds `opening`, `end` and `paused`
export const MAX_MOVES = 1000; // in one game, with its variations
const MAX_PLIES = 81;
const MAX_NAME = 200;
const ENDINGS = ["normal", "resigned", "illegal", "crash", "timeout", "abandoned"];

export function writeAddress(game) {
  const { mode, kind, rules, start, root, current, names, levels, result, final } = game;
  const newer = {
    opening: game.opening && String(game.opening),
    end: final && final !== root.line().at(-1) && String(root.all().indexOf(final)),
    paused: game.isPaused && "1",
  };
  const fields = {
    v: Object.values(newer).some(Boolean) ? "2" : "1",
    mode,
    game: kind,
    rules,
    start,
    x: names[0],
    o: names[1],
    xlevel: levels?.[0],
    olevel: levels?.[1],
    ending: result?.ending,
    winner: "XO"[result?.winner],
    ...newer,
    moves: root.children.length ? writeLine(root.children[0]) : null,
    at: String(root.all().indexOf(current)),
  };
  const given = Object.entries(fields).filter(([, value]) => value);
  return given
    .map(([key, value]) => `${key}=${encodeURIComponent(value.toWellFormed())}`)
    .join("&");
}

// The nodes that it gives have moves, and no positions yet.
export function readAddress(text) {
  const fields = Object.fromEntries(new URLSearchParams(text));
  if (!VERSIONS.includes(fields.v)) {
    throw new Error("this address is not one that this release can read");
  }
  const root = readMoves(fields.moves?.toLowerCase() ?? "");
  return {
    mode: fields.mode === "play" ? "play" : "analyse",
    kind: fields.game ?? "uttt",
    rules: fields.rules ?? "standard",
    start: fields.start || null,
    root,
    current: root.all()[Number(fields.at)] ?? root.line().at(-1),
    final: root.all()[Number(fields.end)],
    opening: Number(fields.opening) || 0,
    isPaused: fields.paused === "1",
    names: [fields.x, fields.o].map((name) => name?.slice(0, MAX_NAME).toWellFormed() || null),
    levels: [fields.xlevel || null, fields.olevel || null],
    result: ENDINGS.includes(fields.ending)
      ? { ending: fields.ending, winner: readWinner(fields.winner) }
      : null,
  };
}

const readWinner = (mark) => (mark === "X" ? 0 : mark === "O" ? 1 : null);

function writeLine(first) {
  const write = (node) =>
    node.move +
    node
      .alternatives()
      .map((each) => `(${writeLine(each)})`)
      .join("");
  return first.line().map(write).join(".").replaceAll(").", ")");
}

// A variation in brackets replaces the move before it.
function readMoves(text) {
  const [root, outer] = [new Node(), []];
  const tokens = text.match(/[()]|[^().]+/g) ?? [];
  if (tokens.filter((token) => !"()".includes(token)).length > MAX_MOVES) {
    throw new Error(`a game has at most ${MAX_MOVES} moves, with its variations`);
  }
  let node = root;
  for (const token of tokens) {
    if (token === "(") outer.push(node);
    node = token === "(" ? node.parent : token === ")" ? outer.pop() : node.child(token);
    if (!node) throw new Error("the brackets among its moves do not match");
    if (node.ply > MAX_PLIES) throw new Error(`a line has at most ${MAX_PLIES} moves`);
  }
  return root;
}
