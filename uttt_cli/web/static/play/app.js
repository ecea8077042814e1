// The game on the page, kept in the address and the library, and drawn whenever it changes.

import { Board } from "../shared/board.js";
import { addSteps, listenToKeys } from "../shared/controls.js";
import { $, setText } from "../shared/dom.js";
import { notify, remark } from "../shared/messages.js";
import { MoveList } from "../shared/move-list.js";
import { Analysing } from "./analysing.js";
import { keep } from "./library.js";
import { Playing } from "./playing.js";

const SAVING_DELAY = 300; // ms; browsers limit how often a page may change its address

export class App {
  game = null;
  board = new Board($("board"), (move) => this.play([move]));
  #modes = { play: new Playing(this), analyse: new Analysing(this) };
  #moveList = new MoveList($("moves"), (node) => this.goTo(node));
  #drawSteps;
  #opening = null; // the promise of the game that was asked for last
  #isMoving = false;
  #savingTimer = null;

  #keys = {
    Home: () => this.goTo(this.game.root),
    ",": () => this.goTo(this.game.current.parent),
    ".": () => this.goTo(this.game.current.children[0]),
    End: () => this.goTo(this.game.current.line().at(-1)),
    n: () => document.querySelector(".new-game").click(),
  };

  constructor(server) {
    this.server = server;
    this.#drawSteps = addSteps($("steps"), this.#keys);
    listenToKeys(this.board, () =>
      this.game ? { ...this.#keys, ...this.#modes[this.game.mode].keys } : {},
    );
  }

  // Shows a game, or the promise of one. With `isNew`, Back returns to the game before.
  async open(opening, { isNew = true } = {}) {
    this.#opening = opening;
    try {
      const game = await opening;
      if (this.#opening !== opening) return;
      if (isNew && this.game) this.#save();
      if (isNew) history.pushState(null, "");
      for (const mode of Object.values(this.#modes)) mode.stop();
      this.game = game;
      this.update();
    } catch (error) {
      notify(`That game could not be opened: ${error.message}`);
      if (this.game) this.update();
    }
  }

  async play(moves) {
    const { game } = this;
    if (this.#isMoving) return;
    this.#isMoving = true;
    try {
      game.current = await game.add(game.current, moves);
    } catch (error) {
      remark(error.message);
    }
    this.#isMoving = false;
    this.update();
  }

  goTo(node) {
    if (!node) return;
    this.game.current = node;
    this.redraw();
    clearTimeout(this.#savingTimer);
    this.#savingTimer = setTimeout(() => this.#save(), SAVING_DELAY);
  }

  // Call this after a change to the game. It may also go to another position.
  update(node = this.game.current) {
    this.game.current = node;
    this.#save();
    this.redraw();
  }

  // The address is no longer this game's, as after Back.
  letGo() {
    clearTimeout(this.#savingTimer);
    for (const mode of Object.values(this.#modes)) mode.stop();
  }

  redraw() {
    const { game, server } = this;
    $("to-table").classList.toggle("is-live", server.isTableInUse && !server.trouble);
    if (!game) return setText($("status"), server.trouble ?? "Loading…");
    const { current, grid, mode, kind, rules } = game;
    document.body.dataset.mode = mode;
    const { status, describe, ...scene } = this.#modes[mode].update();
    const { position, move: lastMove, legal } = current;
    const isOver = Boolean(mode === "play" ? game.resultAt(current) : current.result);
    const refusal = server.trouble ?? scene.refusal ?? (isOver ? "The game is over" : null);
    this.board.draw({
      ...scene,
      grid,
      position,
      lastMove,
      isOver,
      legal: isOver ? [] : legal,
      refusal,
    });
    this.#moveList.draw(game.root, current, { describe });
    this.#drawSteps({ isFirst: !current.parent, isLast: !current.children.length });
    setText($("status"), server.trouble ?? status.text);
    $("banner").className = server.trouble ? "" : (status.ink ?? "");
    $("play-from-here").disabled = Boolean(current.result);
    const { title, rules: ruleSets } = server.offer[kind];
    setText($("variant"), ruleSets.length > 1 ? `${title} · ${rules} rules` : title);
    for (const each of Object.keys(this.#modes)) {
      $(`to-${each}`).ariaCurrent = each === mode ? "page" : null;
    }
    document.title = `${mode === "play" ? "Play" : "Analyse"} · ${title}`;
  }

  #save() {
    const { game, server } = this;
    clearTimeout(this.#savingTimer);
    history.replaceState(null, "", `play#${game.address}`);
    keep(game, `${game.nameOf(0)} – ${game.nameOf(1)} · ${server.offer[game.kind].title}`);
  }
}
