// Where each game's cells are, what they are called, and how its positions are written.

export const LETTERS = "abcdefghi";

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
