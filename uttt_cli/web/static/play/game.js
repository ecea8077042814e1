// One game, as it is played or analysed: its moves, its players and the position shown.

import { MAX_MOVES, readAddress, writeAddress } from "../shared/address.js";
import { GRIDS } from "../shared/grids.js";
import { newId } from "../shared/stored.js";
import { Node } from "../shared/tree.js";

function check(what, name, offered) {
  if (offered.includes(name)) return;
  throw new Error(`unknown ${what} '${name.slice(0, 60)}'; choose from ${offered.join(", ")}`);
}

// Each node gets `position`, `legal` and `result` from the server.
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
  #server;

  // Throws if the server finds a mistake.
  static async open(server, fields) {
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
    if (game.end.result) game.result = null;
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

  // The side of the one person who plays a computer, if that is who plays.
  get ownPlayer() {
    return this.levels.filter(Boolean).length === 1 ? this.levels.indexOf(null) : null;
  }

  nameOf(player) {
    if (this.levels[player]) return this.levels[player];
    return this.names[player] ?? (this.ownPlayer === player ? "You" : `Player ${"XO"[player]}`);
  }

  resultAt(node) {
    return node.result ?? (node === this.end ? this.result : null);
  }

  // The fields by which a question names the `moves` from `node`.
  about(node, moves = []) {
    return { game: this.kind, rules: this.rules, start: node.position ?? this.start, moves };
  }

  // The node that `moves` lead to. They join the tree only once the server has played them.
  async add(node, moves, signal) {
    if (this.root.all().length - 1 + moves.length > MAX_MOVES) {
      throw new Error(`A game has at most ${MAX_MOVES} moves, with its variations`);
    }
    const [, ...positions] = await this.#positions(node, moves, signal);
    if (node === this.end) this.result = null;
    return moves.reduce((at, move, n) => Object.assign(at.child(move), positions[n]), node);
  }

  // Removes a move and all that follow it.
  cut(node) {
    if (node.isOnMainLine()) this.result = null;
    if (this.current.path().includes(node)) this.current = node.parent;
    node.remove();
  }

  promote(node) {
    this.result = null;
    node.promote();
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
