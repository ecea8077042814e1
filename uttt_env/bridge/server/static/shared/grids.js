// Where each game's cells are, what they are called, and how its positions are written.

export const LETTERS = "abcdefghi";
const LINES = ["012", "345", "678", "036", "147", "258", "048", "246"];

// The rows, columns and diagonals of nine symbols that `pattern` matches, as their places.
export const linesOf = (symbols, pattern) =>
  LINES.filter((line) => pattern.test([...line].map((place) => symbols[place]).join("")));

// `span` × `span` boards, each of `side` × `side` cells. Both are counted row by row.
class Grid {
  constructor(span, side) {
    Object.assign(this, { span, side, size: span * side });
    this.cells = Array.from({ length: this.size ** 2 }, (_, action) => this.#cell(action));
  }

  // `large` has a symbol for each board, and `small` a string of them.
  read(position) {
    const [mover, ...parts] = position.split(";");
    const rows = parts.at(-1).split("/");
    if (this.span === 1) return { mover, large: ".", small: [rows.join("")], forced: -1 };
    return { mover, large: parts[0], small: rows, forced: parts[0].indexOf("@") };
  }

  // Completes "X to play" or "Your move".
  where(position) {
    const { forced } = this.read(position);
    if (this.span === 1) return "";
    return forced < 0 ? " in any open board" : ` in board ${LETTERS[forced]}`;
  }

  // Why a game has ended here, unless a line of marks shows it.
  reason(position, winner) {
    const { large, mover } = this.read(position);
    if (this.side !== 3) return `${mover} cannot move`;
    if (this.span === 1 || linesOf(large, /XXX|OOO/).length) return null;
    const count = (player) => large.split("XO"[player]).length - 1;
    if (winner !== null) return `${count(winner)} boards to ${count(1 - winner)}`;
    return /[.@]/.test(large) ? "three drawn boards in a row" : "no three boards in a row";
  }

  #cell(action) {
    const { span, side, size } = this;
    const [row, col] = [Math.floor(action / size), action % size];
    const board = span * Math.floor(row / side) + Math.floor(col / side);
    const place = side * (row % side) + (col % side);
    const name = span > 1 ? LETTERS[board] + LETTERS[place] : LETTERS[col] + (row + 1);
    return { row, col, board, place, name };
  }
}

export const GRIDS = { uttt: new Grid(3, 3), tictactoe: new Grid(1, 3), isolation: new Grid(1, 7) };
