// The board. It draws positions in the project's notation, and leaves the rules to the server.

export const LETTERS = "abcdefghi";
const LINES = ["012", "345", "678", "036", "147", "258", "048", "246"];
const OWNERS = { X: "won by X", O: "won by O", "#": "drawn" };
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const third = (n) => Math.floor(n / 3);
const boardOf = (action) => 3 * Math.floor(action / 27) + third(action % 9);
const cellOf = (action) => 3 * (Math.floor(action / 9) % 3) + (action % 3);
const actionAt = (board, cell) =>
  27 * third(board) + 9 * third(cell) + 3 * (board % 3) + (cell % 3);

export const moveName = (action) => LETTERS[boardOf(action)] + LETTERS[cellOf(action)];

export function parsePosition(text) {
  const [mover, large, small] = text.split(";");
  return { mover, large, small: small.split("/"), forced: large.indexOf("@") };
}

function addSvg(parent, tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

function addMark(parent) {
  return addSvg(addSvg(parent, "svg", { class: "mark", "aria-hidden": true }), "use");
}

function setMark(use, symbol) {
  const href = symbol in OWNERS ? `#mark-${symbol === "#" ? "drawn" : symbol}` : "";
  if (use.getAttribute("href") !== href) use.setAttribute("href", href);
}

function classes(flags) {
  return Object.keys(flags).filter((name) => flags[name]).join(" ");
}

export class Board {
  #boards = [];
  #cells = []; // by action
  #typedBoard = null;

  constructor(root, onMove) {
    this.root = root;
    for (let board = 0; board < 9; board++) {
      const element = root.appendChild(document.createElement("div"));
      element.role = "group";
      element.dataset.letter = LETTERS[board];
      for (let cell = 0; cell < 9; cell++) this.#addCell(element, actionAt(board, cell), onMove);
      this.#boards.push({ element, mark: addMark(element) });
    }
    this.strike = addSvg(root, "svg", { id: "strike", viewBox: "0 0 3 3", "aria-hidden": true });
  }

  // `clickable` lists actions, and `shares` maps actions to a policy's probabilities.
  draw({ position, lastAction, isOver, clickable, shares }) {
    const { mover, large, small, forced } = parsePosition(position);
    const best = Math.max(...shares.values());
    this.root.dataset.turn = mover;
    this.#boards.forEach(({ element, mark }, board) => {
      const owner = large[board];
      element.ariaLabel = `Board ${LETTERS[board]}, ${OWNERS[owner] ?? "open"}`;
      element.className = classes({
        small: true,
        [owner]: "XO".includes(owner),
        "is-closed": owner in OWNERS,
        "is-forced": board === forced,
        "is-playable": !isOver && (forced < 0 ? owner === "." : board === forced),
      });
      setMark(mark, owner);
    });
    this.#cells.forEach(({ button, mark, label }, action) => {
      const owner = small[boardOf(action)][cellOf(action)];
      const share = shares.get(action);
      const percent = share >= 0.005 ? `${Math.round(100 * share)}%` : "";
      button.className = classes({
        cell: true,
        [owner === "." ? "is-empty" : owner]: true,
        "is-last": action === lastAction,
        "is-rated": share !== undefined,
      });
      button.ariaLabel = `${moveName(action)}, ${owner === "." ? "empty" : owner} ${percent}`.trim();
      button.ariaDisabled = !clickable.includes(action);
      button.style.setProperty("--heat", share ? (share / best) ** 0.7 : 0);
      label.textContent = percent;
      setMark(mark, owner);
    });
    this.#drawStrike(large);
  }

  // A move is typed as it is written: the board's letter, then the cell's.
  type(letter) {
    const index = LETTERS.indexOf(letter);
    const board = this.#typedBoard;
    this.#typedBoard = board === null ? index : null;
    this.#cells[board === null ? actionAt(index, 4) : actionAt(board, index)].button.focus();
  }

  #addCell(parent, action, onMove) {
    const button = parent.appendChild(document.createElement("button"));
    const label = button.appendChild(document.createElement("span"));
    const isEnabled = () => button.ariaDisabled === "false";
    const pointAt = (isOn) =>
      this.#boards[cellOf(action)].element.classList.toggle("is-target", isOn && isEnabled());
    button.dataset.move = button.title = moveName(action);
    button.tabIndex = action === 40 ? 0 : -1;
    button.onclick = () => {
      this.#typedBoard = null;
      if (isEnabled()) onMove(action);
    };
    button.onpointerenter = () => pointAt(true);
    button.onpointerleave = button.onblur = () => pointAt(false);
    button.onfocus = () => {
      for (const cell of this.#cells) cell.button.tabIndex = cell.button === button ? 0 : -1;
      pointAt(true);
    };
    button.onkeydown = (event) => this.#moveFocus(event, action);
    this.#cells[action] = { button, label, mark: addMark(button) };
  }

  #moveFocus(event, action) {
    if (!(event.key in ARROWS) || event.altKey) return;
    const [down, right] = ARROWS[event.key];
    const [row, col] = [(Math.floor(action / 9) + down + 9) % 9, (action + right + 9) % 9];
    this.#typedBoard = null;
    this.#cells[9 * row + col].button.focus();
    event.preventDefault();
    event.stopPropagation();
  }

  #drawStrike(large) {
    this.strike.replaceChildren();
    for (const line of LINES) {
      if (!/XXX|OOO/.test([...line].map((board) => large[board]).join(""))) continue;
      const [[x1, y1], , [x2, y2]] = [...line].map((board) => [(board % 3) + 0.5, third(board) + 0.5]);
      addSvg(this.strike, "line", { x1, y1, x2, y2 });
    }
  }
}
