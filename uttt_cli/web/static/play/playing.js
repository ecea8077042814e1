// Play: the computer's moves, and taking back, hints and resigning.

import { $, setText } from "../shared/dom.js";
import { askFirst } from "../shared/messages.js";
import { addPlayerCard } from "../shared/players.js";
import { Job, pause } from "./job.js";

const REPLY_TIME = 450; // ms for which a move is seen before the computer's answer to it

export class Playing {
  #app;
  #cards = ["X", "O"].map((mark) => addPlayerCard($("players"), mark));
  #replying = new Job(
    (node, signal) => this.#reply(node, signal),
    () => $("pause").click(), // so that "Go on" tries again
  );
  #hinting = new Job(
    (node, signal) => this.#findHint(node, signal),
    () => {
      this.#hinted = null;
      this.#app.redraw();
    },
  );
  #hinted = null; // the node for which a hint is wanted; it gets `hint` once that has come

  keys = { t: () => $("take-back").click(), "?": () => $("hint").click() };

  constructor(app) {
    this.#app = app;
    $("take-back").onclick = () => this.#takeBack();
    $("resign").onclick = () => this.#resign();
    $("hint").onclick = () => {
      this.#hinted = app.game.end;
      app.goTo(app.game.end);
    };
    $("pause").onclick = () => {
      app.game.isPaused = !app.game.isPaused;
      app.update();
    };
  }

  stop() {
    this.#replying.workOn(null);
    this.#hinting.workOn(null);
    this.#hinted = null;
  }

  // Draws the panel, and returns what the board and the status line should show.
  update(isMovePending) {
    const { game } = this.#app;
    const { end, current, levels } = game;
    const result = game.resultAt(end);
    const isComputersTurn = !result && levels[end.player] !== null;
    const hasPerson = levels.includes(null);
    if (this.#hinted !== end || result) this.#hinted = null;
    const isHinted = this.#hinted !== null;
    this.#replying.workOn(isComputersTurn && !game.isPaused ? end : null);
    this.#hinting.workOn(isHinted && !end.hint ? end : null);

    this.#cards.forEach((card, player) =>
      card.draw(game.nameOf(player), !result && end.player === player),
    );
    $("take-back").hidden = $("hint").hidden = $("resign").hidden = !hasPerson;
    $("take-back").disabled = !isMovePending && !game.result && !this.#lastOwnMove();
    $("hint").disabled = Boolean(result) || isComputersTurn;
    $("resign").disabled = Boolean(result) || (end === game.root && !isMovePending);
    $("pause").hidden = (hasPerson && !game.isPaused) || Boolean(result);
    setText($("pause"), game.isPaused ? "Go on" : "Pause");
    $("review-game").classList.toggle("primary", Boolean(result));

    const status = this.#describe(result, isComputersTurn, isHinted);
    const notes = new Map(
      isHinted && current === end ? [[end.hint, { text: "Hint", heat: 1 }]] : [],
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
    if (result) return { text: game.describeResult(end, ownPlayer), ink: "XO"[result.winner] };
    if (game.isPaused) return { text: "Paused" };
    if (isComputersTurn) return { text: `${game.nameOf(end.player)} is thinking…`, ink };
    if (isHinted) {
      return { text: end.hint ? `Try ${end.hint}` : "Finding a hint…", ink };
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
    const reply = (await game.prepare(node, [move], signal))();
    this.#app.update(game.current === node ? reply : game.current);
  }

  async #findHint(node, signal) {
    const { game, server } = this.#app;
    node.hint = await this.#choice(node, server.offer[game.kind].strongest, signal);
    this.#app.redraw();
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
    if (this.#app.withdrawMove()) return;
    this.#app.edit(() => {
      if (game.result) game.finish(null);
      else game.cut(this.#lastOwnMove());
      game.current = game.end;
    });
  }

  #resign() {
    const { game } = this.#app;
    const loser = game.ownPlayer ?? game.end.player;
    this.#app.withdrawMove();
    askFirst(`Resign as ${"XO"[loser]}?`, "Resign", () =>
      this.#app.edit(() => {
        game.finish({ ending: "resigned", winner: 1 - loser });
        game.current = game.end;
      }),
    );
  }
}
