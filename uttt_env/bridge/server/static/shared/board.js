// The board of any of the games. It draws positions, and leaves the rules to the server.

import { classes, element, svg } from "./dom.js";
import { LETTERS, linesOf } from "./grids.js";
import { remark } from "./messages.js";

const SHAPES = {
  X: "M27 27 73 73M73 27 27 73",
  O: "M25 50a25 25 0 0 0 50 0a25 25 0 0 0-50 0",
  "#": "M29 39H71M29 61H71",
};
const OWNERS = { X: "won by X", O: "won by O", "#": "drawn" };
const CONTENTS = { X: "X", O: "O", "#": "blocked", ".": "empty" };
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export function newMark(symbol) {
  return svg(
    "svg",
    { class: "mark", viewBox: "0 0 100 100", "aria-hidden": true },
    svg("path", { d: SHAPES[symbol] ?? "" }),
  );
}

const setMark = (mark, symbol) => mark.firstChild.setAttribute("d", SHAPES[symbol] ?? "");

export class Board {
  #root;
  #onMove;
  #scene = null;
  #boards = [];
  #cells = []; // by action
  #strike = svg("svg", { class: "strike", viewBox: "0 0 3 3", "aria-hidden": true });
  #typed = "";

  constructor(root, onMove) {
    this.#root = root;
    this.#onMove = onMove;
  }

  // A scene has `grid`, `position`, `lastMove` and `isOver`; `legal`, the names of the moves;
  // `refusal`, why no move is wanted now; `notes`, from moves to { text, heat }; and `mark`,
  // which is the last move's if it was a mistake.
  draw(scene) {
    if (scene.grid !== this.#scene?.grid) this.#build(scene.grid);
    if (scene.position !== this.#scene?.position) remark("");
    this.#scene = { legal: [], notes: new Map(), ...scene, ...scene.grid.read(scene.position) };
    this.#root.dataset.turn = this.#scene.mover;
    this.#boards.forEach((board, index) => this.#drawBoard(board, index));
    this.#cells.forEach((cell) => this.#drawCell(cell));
    this.#drawStrike();
  }

  // A move is typed as it is written. Its first letter picks the middle of a board or a column.
  type(key) {
    const starting = (text) => this.#cells.filter(({ name }) => name.startsWith(text));
    const typed = starting(this.#typed + key).length ? this.#typed + key : key;
    const found = starting(typed);
    found[Math.floor(found.length / 2)]?.button.focus();
    this.#typed = found.length > 1 ? typed : "";
  }

  cancel() {
    this.#typed = "";
    if (this.#root.contains(document.activeElement)) document.activeElement.blur();
  }

  // Shows where a move is, and the board that it sends the opponent to.
  pointAt(move) {
    const { grid, legal } = this.#scene;
    const cell = legal.includes(move) && this.#cells.find(({ name }) => name === move);
    for (const each of this.#cells) each.button.toggleAttribute("data-pointed", each === cell);
    this.#boards.forEach(({ box }, index) =>
      box.toggleAttribute("data-target", grid.span > 1 && index === cell.place),
    );
  }

  #build(grid) {
    this.#cells = grid.cells.map((cell) => this.#newCell(cell));
    this.#cells[Math.floor(grid.cells.length / 2)].button.tabIndex = 0;
    this.#boards = Array.from({ length: grid.span ** 2 }, (_, index) => {
      const buttons = this.#cells
        .filter(({ board }) => board === index)
        .map(({ button }) => button);
      const mark = newMark();
      const box = element("div", { role: "group" }, ...buttons, mark);
      if (grid.span > 1) box.dataset.letter = LETTERS[index];
      return { box, mark };
    });
    for (const key of ["span", "side", "size"]) this.#root.style.setProperty(`--${key}`, grid[key]);
    this.#root.replaceChildren(...this.#boards.map(({ box }) => box), this.#strike);
  }

  #newCell(cell) {
    const [label, mark] = [element("span"), newMark()];
    const button = element("button", { tabIndex: -1 }, label, mark);
    button.dataset.move = cell.name;
    button.onclick = () => this.#choose(cell);
    button.onmousedown = (event) => {
      event.preventDefault(); // after a click, the arrow keys still step through the moves
      document.activeElement.blur();
    };
    button.onpointerenter = ({ pointerType }) => pointerType === "mouse" && this.pointAt(cell.name);
    button.onpointerleave = button.onblur = () => this.pointAt(null);
    button.onfocus = () => {
      for (const each of this.#cells) each.button.tabIndex = each.button === button ? 0 : -1;
      this.pointAt(cell.name);
    };
    button.onkeydown = (event) => this.#moveFocus(event, cell);
    return { ...cell, button, label, mark };
  }

  #choose(cell) {
    const { legal, refusal } = this.#scene;
    this.#typed = "";
    if (refusal || !legal.includes(cell.name)) return remark(refusal ?? this.#whyNot(cell));
    this.pointAt(null);
    this.#onMove(cell.name);
  }

  // Puts the server's list of legal moves into words.
  #whyNot({ name, board, place }) {
    const { large, small, forced, mover } = this.#scene;
    const content = small[board][place];
    if (forced >= 0 && forced !== board) return `${mover} must play in board ${LETTERS[forced]}`;
    if (large[board] in OWNERS) return `Board ${LETTERS[board]} is already ${OWNERS[large[board]]}`;
    if (content === ".") return `${mover} cannot reach ${name}`;
    return `${name} is ${content === "#" ? "blocked" : `taken by ${content}`}`;
  }

  #moveFocus(event, { row, col }) {
    if (!(event.key in ARROWS) || event.altKey) return;
    const [{ size }, [down, right]] = [this.#scene.grid, ARROWS[event.key]];
    this.#typed = "";
    this.#cells[size * ((row + down + size) % size) + ((col + right + size) % size)].button.focus();
    event.preventDefault();
    event.stopPropagation();
  }

  #isPlayable(board) {
    const { large, forced, isOver } = this.#scene;
    return !isOver && (forced < 0 ? large[board] === "." : board === forced);
  }

  #drawBoard({ box, mark }, index) {
    const { grid, large, forced, isOver } = this.#scene;
    const owner = large[index];
    box.ariaLabel = grid.span > 1 ? `Board ${LETTERS[index]}, ${OWNERS[owner] ?? "open"}` : "Cells";
    box.className = classes({
      small: true,
      [owner]: "XO".includes(owner),
      "is-closed": owner in OWNERS,
      "is-forced": index === forced && !isOver,
      "is-playable": this.#isPlayable(index),
    });
    setMark(mark, owner);
  }

  #drawCell({ name, board, place, button, label, mark }) {
    const { grid, small, legal, refusal, notes, lastMove } = this.#scene;
    const [content, note] = [small[board][place], notes.get(name)];
    const isOpen =
      grid.span > 1 ? content === "." && this.#isPlayable(board) : legal.includes(name);
    button.className = classes({
      cell: true,
      [content]: "XO".includes(content),
      "is-blocked": content === "#",
      "is-open": isOpen,
      "is-last": name === lastMove,
      "is-rated": note,
      "is-best": note?.heat === 1,
    });
    button.ariaLabel = `${name}, ${CONTENTS[content]} ${note?.text ?? ""}`.trim();
    button.ariaDisabled = Boolean(refusal) || !legal.includes(name);
    button.dataset.mark = (name === lastMove && this.#scene.mark) || "";
    button.style.setProperty("--heat", note?.heat ?? 0);
    label.textContent = note?.text ?? "";
    setMark(mark, content === "#" ? null : content);
  }

  #drawStrike() {
    const { grid, large, small } = this.#scene;
    const owners = grid.span > 1 ? large : small[0];
    const lines = linesOf(owners, /XXX|OOO/).map((line) => {
      const [[x1, y1], , [x2, y2]] = [...line].map((n) => [(n % 3) + 0.5, Math.floor(n / 3) + 0.5]);
      return svg("line", { x1, y1, x2, y2 });
    });
    this.#strike.replaceChildren(...lines);
  }
}
