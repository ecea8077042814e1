// One game, as it is played or analysed: its moves, players and result, and the position shown.

import { MAX_MOVES, readAddress, writeAddress } from "../shared/address.js";
import { GRIDS } from "../shared/grids.js";
import { describeResult } from "../shared/messages.js";
import { newId } from "../shared/stored.js";
import { Node } from "../shared/tree.js";

const MAX_UNDO = 200;

function check(what, name, offered) {
  if (offered.includes(name)) return;
  throw new Error(`unknown ${what} '${name.slice(0, 60)}'; choose from ${offered.join(", ")}`);
}

// Each node gets `position`, `legal` and `result` from the server, and `isGiven` in a set opening.
export class Game {
  id = newId();
  mode = "analyse"; // or "play"
  kind = "uttt";
  rules = "standard";
  start = null; // a position; null for the usual one
  root = new Node();
  current = null;
  names = [null, null]; // [player]
  levels = [null, null]; // [player]: null for a person
  result = null; // { ending, winner }, where the moves do not end the game
  final = null; // the node at which that result holds, whatever has been tried after it
  isPaused = false;
  saved = null; // what the library held of it when it was last read or written
  #server;
  #earlier = []; // snapshots, for undo
  #later = [];

  // Throws if the server finds a mistake.
  static async open(server, { opening = 0, ...fields }) {
    const game = Object.assign(new Game(), fields);
    const { root, kind, rules, levels } = game;
    check("game", kind, Object.keys(server.offer));
    check("rules", rules, server.offer[kind].rules);
    for (const level of levels.filter(Boolean)) check("level", level, server.offer[kind].levels);
    game.#server = server;
    game.current ??= root;
    for (const node of root.all()) {
      if (!node.position) {
        await game.#fill(node.parent ? [node.parent, ...node.line()] : node.line());
      }
    }
    for (const node of game.end.path().slice(0, opening)) node.isGiven = true;
    game.finish(game.result, game.final ?? game.end);
    return game;
  }

  static async at(server, address, fields = {}) {
    return Game.open(server, { ...readAddress(address), ...fields });
  }

  get address() {
    return writeAddress(this);
  }

  get grid() {
    return GRIDS[this.kind];
  }

  get end() {
    return this.root.line().at(-1);
  }

  // How many moves of the main line were given to the players.
  get opening() {
    return this.end.path().filter(({ isGiven }) => isGiven).length;
  }

  // The last node of the game as it was played.
  get last() {
    return this.final?.isOnMainLine() ? this.final : this.end;
  }

  // The side of the one person who plays a computer, if that is who plays.
  get ownPlayer() {
    return this.levels.filter(Boolean).length === 1 ? this.levels.indexOf(null) : null;
  }

  nameOf(player) {
    if (this.levels[player]) return this.levels[player];
    return this.names[player] ?? (this.ownPlayer === player ? "You" : `Player ${"XO"[player]}`);
  }

  resultAt(node) {
    return node.result ?? (node === this.final ? this.result : null);
  }

  describeResult(node, ownPlayer = null) {
    const result = this.resultAt(node);
    const reason = node.result && this.grid.reason(node.position, result.winner);
    return describeResult({ ...result, reason }, ownPlayer);
  }

  // The fields by which a question names the `moves` from `node`.
  about(node, moves = []) {
    return { game: this.kind, rules: this.rules, start: node.position ?? this.start, moves };
  }

  // Has the server play `moves` from `node`. It gives a function that adds them, and returns the last.
  async prepare(node, moves, signal) {
    if (this.root.all().length - 1 + moves.length > MAX_MOVES) {
      throw new Error(`A game has at most ${MAX_MOVES} moves, with its variations`);
    }
    const [, ...positions] = await this.#positions(node, moves, signal);
    return () => moves.reduce((at, move, n) => Object.assign(at.child(move), positions[n]), node);
  }

  // Removes a move and all that follow it.
  cut(node) {
    if (this.final?.path().includes(node)) this.finish(null);
    if (this.current.path().includes(node)) this.current = node.parent;
    node.remove();
  }

  finish(result, node = this.end) {
    [this.result, this.final] = result && !node.result ? [result, node] : [null, null];
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  // Call this before an edit.
  remember() {
    this.#earlier = [...this.#earlier.slice(1 - MAX_UNDO), this.#snapshot()];
    this.#later = [];
  }

  undo() {
    this.#restore(this.#earlier, this.#later);
  }

  redo() {
    this.#restore(this.#later, this.#earlier);
  }

  #snapshot() {
    const { root, current, result, final } = this;
    return { current, result, final, tree: root.all().map((node) => [node, [...node.children]]) };
  }

  #restore(from, to) {
    if (!from.length) return;
    to.push(this.#snapshot());
    const { tree, ...fields } = from.pop();
    for (const [node, children] of tree) node.children = children;
    Object.assign(this, fields);
  }

  async #fill(line) {
    const moves = line.slice(1).map(({ move }) => move);
    const positions = await this.#positions(line[0], moves);
    line.forEach((node, n) => Object.assign(node, positions[n]));
  }

  async #positions(node, moves, signal) {
    const question = { ask: "positions", ...this.about(node, moves) };
    return (await this.#server.ask(question, { signal })).positions;
  }
}
