// The game on the page, kept in the address and the library, and drawn whenever it changes.

import { Board } from "../shared/board.js";
import { addSteps, listenToKeys } from "../shared/controls.js";
import { $, setText } from "../shared/dom.js";
import { describeVariant, notify, remark } from "../shared/messages.js";
import { MoveList } from "../shared/move-list.js";
import { Analysing } from "./analysing.js";
import { keep } from "./library.js";
import { Playing } from "./playing.js";

const SAVING_DELAY = 300; // ms; browsers limit how often a page may change its address
const SLOW = 150; // ms after which a move that awaits the server is shown

export class App {
  game = null;
  board = new Board($("board"), (move) => this.play([move]));
  #modes = { play: new Playing(this), analyse: new Analysing(this) };
  #moveList = new MoveList($("moves"), (node) => this.goTo(node));
  #drawSteps;
  #opening = null; // the promise of the game that is being opened
  #pending = null; // { node, move, controller, isShown }, until the server has played it
  #savingTimer = null;

  #keys = {
    Home: () => this.goTo(this.game.root),
    ",": () => this.goTo(this.game.current.parent),
    ".": () => this.goTo(this.game.current.children[0]),
    End: () => this.goTo(this.game.current.line().at(-1)),
    n: () => document.querySelector(".new-game").click(),
    z: () => this.withdrawMove() || this.#step(() => this.game.undo()),
    y: () => this.#step(() => this.game.redo()),
  };

  constructor(server) {
    this.server = server;
    this.#drawSteps = addSteps($("steps"), this.#keys);
    $("undo").onclick = this.#keys.z;
    listenToKeys(this.board, () =>
      this.game ? { ...this.#keys, ...this.#modes[this.game.mode].keys } : {},
    );
  }

  // Shows a game, or the promise of one. With `isNew`, Back returns to the game before.
  async open(opening, { isNew = true } = {}) {
    this.#opening = opening;
    for (const mode of Object.values(this.#modes)) mode.stop();
    this.withdrawMove();
    try {
      const game = await opening;
      if (this.#opening !== opening) return;
      if (this.game) notify(null);
      if (isNew && this.game) this.#save();
      if (isNew) history.pushState(null, "");
      this.game = game;
    } catch (error) {
      if (this.#opening !== opening) return;
      notify(`That game could not be opened: ${error.message}`);
    }
    this.#opening = null;
    if (this.game) this.update();
  }

  async play(moves) {
    if (this.#pending || this.#opening) return;
    const { game } = this;
    const node = game.current;
    const pending = (this.#pending = { node, move: moves[0], controller: new AbortController() });
    const timer = setTimeout(() => (pending.isShown = true) && this.redraw(), SLOW);
    try {
      const add = await game.prepare(node, moves, pending.controller.signal);
      this.edit(() => {
        const last = add();
        if (game.current === node) game.current = last;
      });
    } catch (error) {
      this.withdrawMove();
      remark(error.message);
    }
    clearTimeout(timer);
  }

  // Returns whether a move was waiting for the server. Its answer then no longer counts.
  withdrawMove() {
    const pending = this.#pending;
    this.#pending = null;
    pending?.controller.abort();
    this.redraw();
    return pending !== null;
  }

  // Every change that a person makes to the game comes through here, and can be undone.
  edit(change) {
    this.game.remember();
    this.#step(change);
  }

  #step(change) {
    if (this.#opening) return;
    this.#pending?.controller.abort();
    this.#pending = null;
    change();
    this.update();
  }

  goTo(node) {
    if (!node || this.#opening) return;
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
  }

  redraw() {
    const { game, server } = this;
    $("to-table").classList.toggle("is-live", server.isTableInUse && !server.trouble);
    if (!game) return setText($("status"), server.trouble ?? "Loading…");
    const { current, grid, mode, kind, rules } = game;
    document.body.dataset.mode = mode;
    if (this.#opening) return setText($("status"), this.#describeWaiting());
    const { describe, ...scene } = this.#modes[mode].update(this.#pending !== null);
    const waiting = this.#describeWaiting();
    const status = waiting ? { text: waiting } : scene.status;
    if (this.#pending?.isShown && this.#pending.node === current) {
      scene.notes = new Map([[this.#pending.move, { text: "…", heat: 1 }]]);
    }
    const { position, move: lastMove, legal } = current;
    const isOver = Boolean(mode === "play" ? game.resultAt(current) : current.result);
    const refusal = waiting ?? scene.refusal ?? (isOver ? "The game is over" : null);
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
    setText($("status"), status.text);
    $("banner").className = status.ink ?? "";
    $("undo").disabled = !game.canUndo && !this.#pending?.isShown;
    $("play-from-here").disabled = Boolean(current.result);
    const { title } = server.offer[kind];
    setText($("variant"), describeVariant(server.offer[kind], rules));
    for (const each of Object.keys(this.#modes)) {
      $(`to-${each}`).ariaCurrent = each === mode ? "page" : null;
    }
    document.title = `${mode === "play" ? "Play" : "Analyse"} · ${title}`;
  }

  #describeWaiting() {
    if (this.server.trouble) return this.server.trouble;
    if (this.#opening) return "Opening the game…";
    return this.#pending?.isShown ? `Playing ${this.#pending.move}…` : null;
  }

  #save() {
    const { game, server } = this;
    clearTimeout(this.#savingTimer);
    const variant = describeVariant(server.offer[game.kind], game.rules);
    const title = `${game.nameOf(0)} – ${game.nameOf(1)} · ${variant}`;
    keep(game, { title, result: game.resultAt(game.last) && game.describeResult(game.last) });
    history.replaceState({ id: game.id }, "", `play#${game.address}`);
  }
}
