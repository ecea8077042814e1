// Play: the computer's moves, and taking back, hints and resigning.

import { $, setText } from "../shared/dom.js";
import { askFirst, describeResult } from "../shared/messages.js";
import { addPlayerCard } from "../shared/players.js";
import { Job, pause } from "./job.js";

const REPLY_TIME = 450; // ms for which a move is seen before the computer's answer to it

export class Playing {
  #app;
  #cards = ["X", "O"].map((mark) => addPlayerCard($("players"), mark));
  #replying = new Job((node, signal) => this.#reply(node, signal));
  #hinting = new Job((node, signal) => this.#findHint(node, signal));
  #hint = null; // { node, move }, with no move until it has come
  #isPaused = false;

  keys = { t: () => $("take-back").click(), "?": () => $("hint").click() };

  constructor(app) {
    this.#app = app;
    $("take-back").onclick = () => this.#takeBack();
    $("resign").onclick = () => this.#resign();
    $("hint").onclick = () => {
      this.#hint = { node: app.game.end };
      app.goTo(app.game.end);
    };
    $("pause").onclick = () => {
      this.#isPaused = !this.#isPaused;
      app.update();
    };
  }

  stop() {
    this.#replying.workOn(null);
    this.#hinting.workOn(null);
    this.#hint = null;
    this.#isPaused = false;
  }

  // Draws the panel, and returns what the board and the status line should show.
  update() {
    const { game } = this.#app;
    const { end, current, levels } = game;
    const result = game.resultAt(end);
    const isComputersTurn = !result && levels[end.player] !== null;
    const hasPerson = levels.includes(null);
    if (this.#hint?.node !== end || result) this.#hint = null;
    const isHinted = this.#hint !== null;
    this.#replying.workOn(isComputersTurn && !this.#isPaused ? end : null);
    this.#hinting.workOn(isHinted ? end : null);

    this.#cards.forEach((card, player) =>
      card.draw(game.nameOf(player), !result && end.player === player),
    );
    $("take-back").hidden = $("hint").hidden = $("resign").hidden = !hasPerson;
    $("take-back").disabled = !game.result && !this.#lastOwnMove();
    $("hint").disabled = Boolean(result) || isComputersTurn;
    $("resign").disabled = Boolean(result) || end === game.root;
    $("pause").hidden = hasPerson || Boolean(result);
    setText($("pause"), this.#isPaused ? "Go on" : "Pause");
    $("review-game").classList.toggle("primary", Boolean(result));

    const status = this.#describe(result, isComputersTurn, isHinted);
    const notes = new Map(
      isHinted && current === end ? [[this.#hint.move, { text: "Hint", heat: 1 }]] : [],
    );
    if (current !== end) {
      return { status, refusal: "This is an earlier position; go to the last to play" };
    }
    return { status, notes, refusal: result || isComputersTurn ? status.text : null };
  }

  #describe(result, isComputersTurn, isHinted) {
    const { game } = this.#app;
    const { current, end, ownPlayer } = game;
    const [ink, where] = ["XO"[current.player], game.grid.where(current.position)];
    if (current !== end) return { text: `Move ${current.ply} of ${end.ply}` };
    if (result) return { text: describeResult(result, ownPlayer), ink: "XO"[result.winner] };
    if (this.#isPaused) return { text: "Paused" };
    if (isComputersTurn) return { text: `${game.nameOf(end.player)} is thinking…`, ink };
    if (isHinted) {
      return { text: this.#hint.move ? `Try ${this.#hint.move}` : "Finding a hint…", ink };
    }
    return {
      text: ownPlayer === null ? `${ink} to play${where}` : `Your move${where && ","}${where}`,
      ink,
    };
  }

  async #reply(node, signal) {
    const { game } = this.#app;
    const [move] = await Promise.all([
      this.#choice(node, game.levels[node.player], signal),
      pause(REPLY_TIME, signal),
    ]);
    const reply = await game.add(node, [move], signal);
    this.#app.update(game.current === node ? reply : game.current);
  }

  async #findHint(node, signal) {
    const { game, server } = this.#app;
    const move = await this.#choice(node, server.offer[game.kind].levels.at(-1), signal);
    this.#hint = { node, move };
    this.#app.update();
  }

  async #choice(node, level, signal) {
    const { game, server } = this.#app;
    return (await server.ask({ ask: "move", level, ...game.about(node) }, { signal })).move;
  }

  #lastOwnMove() {
    const { end, levels } = this.#app.game;
    return end.path().findLast(({ parent }) => levels[parent.player] === null);
  }

  #takeBack() {
    const { game } = this.#app;
    if (game.result) game.result = null;
    else game.cut(this.#lastOwnMove());
    this.#app.update(game.end);
  }

  #resign() {
    const { game } = this.#app;
    const loser = game.ownPlayer ?? game.end.player;
    askFirst(`Resign as ${"XO"[loser]}?`, "Resign", () => {
      if (!game.end.result) game.result = { ending: "resigned", winner: 1 - loser };
      this.#app.update(game.end);
    });
  }
}
