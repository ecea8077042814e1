// The connection to the table, and all that it has said.

import { Connection } from "../shared/connection.js";
import { GRIDS } from "../shared/grids.js";
import { counted, notify } from "../shared/messages.js";
import { newId, stored } from "../shared/stored.js";
import { Node } from "../shared/tree.js";

const KEPT_GAMES = 20;
const KEPT_ANALYSES = 2000;
const memory = stored("sessionStorage", "table", 1); // it outlasts a reload of this tab

export const moveName = (action) => GRIDS.uttt.cells[action].name;

export class Session {
  trouble = "Connecting…"; // null while connected
  view = null; // the newest message about the table
  games = []; // { number, nodes, rules, players, ending, winner, wins, draws }, oldest first
  player = null; // our seat
  deadline = Infinity; // by `performance.now`, when the player who is awaited loses the seat
  #connection;
  #onChange;
  #memory = memory.read() ?? {}; // { key, server, stakes }
  #gamesBefore = 0; // those of earlier runs of the server, so that no number comes twice
  #analyses = new Map();
  #wanted = null;

  constructor(onChange) {
    this.#onChange = onChange;
    this.#connection = new Connection("viewer", {
      onOpen: () => {
        if (this.#memory.key) this.#connection.send({ action: "return", key: this.#memory.key });
        this.#connection.send({ action: "past_games" });
      },
      onMessage: (message) => this.#receive(message),
      onClose: (trouble) => {
        this.trouble = trouble;
        this.#wanted = null;
        this.#analyses.clear();
        onChange();
      },
    });
  }

  get newest() {
    return this.games.at(-1);
  }

  sit(player) {
    this.#memory.key ??= newId();
    this.#connection.send({ action: "sit", player, key: this.#memory.key });
  }

  leave() {
    this.#connection.send({ action: "leave" });
  }

  playAgain() {
    this.#connection.send({ action: "again" });
  }

  move(name) {
    const { row, col } = GRIDS.uttt.cells.find((cell) => cell.name === name);
    this.#connection.send({ action: "move", x: col, y: row });
  }

  // The analyst's opinion if it has come; otherwise asks for it.
  analysis(position, rules) {
    const key = position + rules;
    if (!this.#analyses.has(key) && this.#wanted !== key) {
      this.#wanted = key;
      this.#connection.send({ action: "analyze", position, rules });
    }
    return this.#analyses.get(key);
  }

  forgetOldGames(except) {
    const recent = this.games.slice(-KEPT_GAMES - 1);
    this.games = this.games.filter((game) => game === except || recent.includes(game));
  }

  #receive(message) {
    if (message.type === "seat") this.player = message.player;
    if (message.type === "seat" && this.player === null) delete this.#memory.key;
    if (message.is_taken) notify("Your seat is gone: the time ran out, or another tab took it.");
    if (message.type === "past_game") this.#addTo(message);
    if (message.type === "view") {
      if (message.server !== this.#memory.server) this.#meet(message.server);
      this.#addTo(message);
      this.view = message;
      this.deadline = performance.now() + 1000 * (message.seconds_left ?? Infinity);
      this.trouble = null;
    }
    if (message.type === "analysis") {
      if (this.#analyses.size > KEPT_ANALYSES) this.#analyses.clear();
      this.#analyses.set(message.position + message.rules, message);
    }
    this.#memory.stakes = this.#stakes();
    memory.write(this.#memory);
    this.#onChange();
  }

  #addTo(message) {
    const { game: count, first, frames, rules, players, ending, winner, wins, draws, note } = message;
    const number = this.#gamesBefore + count;
    let game = this.games.find((each) => each.number === number);
    if (!game) {
      this.games.push((game = { number, nodes: [] }));
      this.games.sort((one, other) => one.number - other.number);
    }
    Object.assign(game, { rules, players, ending, winner, wins, draws, note });
    game.isDecided = message.is_decided;
    frames.forEach(({ position, action }, n) => {
      const [{ nodes }, ply] = [game, first + n];
      nodes[ply] ??= ply ? nodes[ply - 1].child(moveName(action)) : new Node();
      nodes[ply].position = position;
    });
  }

  // A server that we have not seen before: the first, or one that was restarted.
  #meet(server) {
    if (this.#memory.server) {
      const lost = new Intl.ListFormat("en").format(this.#memory.stakes);
      const isHere = this.games.some(({ nodes }) => nodes.length > 1);
      const rest = isHere ? " This tab shows the games until it is reloaded." : "";
      notify(`The server was restarted, and ${lost ? `lost ${lost}` : "nothing was lost"}.${rest}`);
    }
    this.games = this.games.filter((game) => game.ending || game.nodes.length > 1);
    for (const game of this.games) game.ending ??= "abandoned";
    this.#gamesBefore = this.newest?.number ?? 0;
    this.#memory.server = server;
    this.player = null;
  }

  // What a restart of the server would lose, in words.
  #stakes() {
    const { wins, draws } = this.newest;
    const played = this.games.filter(
      ({ number, nodes, ending }) => number > this.#gamesBefore && (ending || nodes.length > 1),
    );
    // Stopping the server unseats its own player first, which abandons the game.
    const cut = (played.at(-1)?.ending ?? "abandoned") === "abandoned" && played.pop();
    return [
      cut && `game ${cut.number} after ${counted(cut.nodes.length - 1, "move")}`,
      played.length > 0 && counted(played.length, "earlier game"),
      wins[0] + wins[1] + draws > 0 && `the score of ${wins.join("–")}`,
      this.player !== null && "your seat",
    ].filter(Boolean);
  }
}
