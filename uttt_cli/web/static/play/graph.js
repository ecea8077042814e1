// The value of each position of a game, with its mistakes marked and counted.

import { element, oneEach, setChildren, setText, svg } from "../shared/dom.js";
import { counted } from "../shared/messages.js";

const PLURALS = { inaccuracy: "inaccuracies", mistake: "mistakes", blunder: "blunders" };
const MARKS = Object.keys(PLURALS);
const LEAST_PLIES = 8; // so that the first moves of a game do not fill the width

export class Graph {
  #nodes = [];
  #current = null;
  #areas = ["X", "O"].map((mark) => svg("path", { class: `area ${mark}` }));
  #curve = svg("path", { class: "curve" });
  #cursor = svg("path", { class: "cursor" });
  #dots = element("div");
  #progress = element("p");
  #dotOf;
  #tallies;

  constructor(root, onPick) {
    const box = { viewBox: "0 -1 1 2", preserveAspectRatio: "none", "aria-hidden": true };
    const axis = svg("path", { class: "axis", d: "M0 0H1" });
    const plot = svg("svg", box, ...this.#areas, axis, this.#curve, this.#cursor);
    plot.onpointerdown = plot.onpointermove = ({ buttons, clientX }) => {
      const { left, width } = plot.getBoundingClientRect();
      if (buttons) onPick(this.#nodes[Math.round(((clientX - left) / width) * this.#plies)]);
    };
    this.#dotOf = oneEach((node) =>
      element("button", { className: "dot", onclick: () => onPick(node) }),
    );
    this.#tallies = [0, 1].map((player) => this.#newTally(player, onPick));
    const rows = this.#tallies.map(({ row }) => row);
    root.append(
      element("div", { className: "plot" }, plot, this.#dots, this.#progress),
      element("div", { className: "tallies" }, ...rows),
    );
  }

  // `nodes` is the main line, from its start.
  draw(nodes, current, names, hasFailed) {
    this.#nodes = nodes;
    this.#current = current;
    const points = nodes.flatMap(({ ply, review }) => {
      const value = (review?.after ?? nodes[ply + 1]?.review?.before)?.value;
      return value === undefined ? [] : [[ply / this.#plies, -value]];
    });
    const outline = (line) => (line.length ? `M${line.join("L")}` : "");
    this.#curve.setAttribute("d", outline(points));
    [Math.min, Math.max].forEach((clamp, player) => {
      const edge = withCrossings(points).map(([x, y]) => [x, clamp(y, 0)]);
      this.#areas[player].setAttribute("d", edge.length ? `${outline(edge)}V0H${edge[0][0]}Z` : "");
    });
    this.#cursor.setAttribute(
      "d",
      nodes.includes(current) ? `M${current.ply / this.#plies} -1V1` : "",
    );
    setChildren(
      this.#dots,
      nodes.filter(({ review }) => review?.mark).map((node) => this.#drawDot(node)),
    );
    const left = nodes.slice(1).filter(({ review }) => !review).length;
    const progress = hasFailed ? "No review" : `Reviewing, ${counted(left, "move")} to go…`;
    setText(this.#progress, left ? progress : "");
    this.#tallies.forEach((tally, player) => tally.draw(names[player]));
  }

  get #plies() {
    return Math.max(LEAST_PLIES, this.#nodes.length - 1);
  }

  #drawDot(node) {
    const [dot, { mark, after }] = [this.#dotOf(node), node.review];
    dot.dataset.mark = mark;
    dot.ariaLabel = dot.title = `Move ${node.ply}, ${node.move}: ${mark}`;
    dot.style.left = `${(100 * node.ply) / this.#plies}%`;
    dot.style.top = `${50 - 50 * after.value}%`;
    return dot;
  }

  // A player's count of each kind of mistake. Pressing one goes to the next of its kind.
  #newTally(player, onPick) {
    const made = (mark) =>
      this.#nodes.filter(({ review, parent }) => review?.mark === mark && parent.player === player);
    const name = element("span", { className: "name" });
    const buttons = MARKS.map((mark) => {
      const onclick = () =>
        onPick(made(mark).find(({ ply }) => ply > this.#current.ply) ?? made(mark)[0]);
      const button = element("button", { title: `Next ${mark} by ${"XO"[player]}`, onclick });
      button.dataset.mark = mark;
      return button;
    });
    const draw = (text) => {
      setText(name, text);
      buttons.forEach((button, n) => {
        const count = made(MARKS[n]).length;
        setText(button, `${count} ${count === 1 ? MARKS[n] : PLURALS[MARKS[n]]}`);
        button.ariaDisabled = count === 0;
      });
    };
    return { row: element("div", { className: "XO"[player] }, name, ...buttons), draw };
  }
}

// The points of a line, with those where it crosses zero.
function withCrossings(points) {
  return points.flatMap(([x, y], n) => {
    const [lastX, lastY] = points[n - 1] ?? [x, y];
    return y * lastY < 0
      ? [
          [lastX + ((x - lastX) * lastY) / (lastY - y), 0],
          [x, y],
        ]
      : [[x, y]];
  });
}
