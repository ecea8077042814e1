// The moves of a game: its main line in two columns, with each variation under the move it replaces.

import { element, oneEach, setChildren } from "./dom.js";

export class MoveList {
  #root;
  #buttonOf;
  #boxOf = oneEach(() => element("div", { className: "variation" }));
  #current = null;

  constructor(root, onPick) {
    this.#root = root;
    new ResizeObserver(() => this.#scrollToCurrent()).observe(root);
    // The arrow keys do the same as these buttons, so Tab passes them by.
    this.#buttonOf = oneEach((node) =>
      element("button", { tabIndex: -1, onclick: () => onPick(node) }, node.move),
    );
  }

  // `describe` may give a move's `mark` and `value`, in words.
  draw(start, current, { lastPly = Infinity, describe = () => ({}) } = {}) {
    const drawLine = (first) =>
      first
        .line()
        .filter(({ ply }) => ply <= lastPly)
        .flatMap((node) => [
          this.#drawMove(node, node === current, describe(node)),
          ...node.alternatives().map((other) => {
            setChildren(this.#boxOf(other), drawLine(other));
            return this.#boxOf(other);
          }),
        ]);
    setChildren(this.#root, start.children.length ? drawLine(start.children[0]) : []);
    if (current === this.#current) return;
    this.#current = current;
    this.#scrollToCurrent();
  }

  #drawMove(node, isCurrent, { mark = "", value = "" }) {
    const button = this.#buttonOf(node);
    button.className = "XO"[node.parent.player];
    button.ariaCurrent = isCurrent;
    button.ariaLabel = `${node.ply}. ${node.move} ${mark}`.trim();
    Object.assign(button.dataset, { ply: node.ply, mark, value });
    return button;
  }

  #scrollToCurrent() {
    const button = this.#root.querySelector("[aria-current=true]");
    const middle = button ? button.offsetTop + button.offsetHeight / 2 : 0;
    this.#root.scrollTop = middle - this.#root.clientHeight / 2;
  }
}
