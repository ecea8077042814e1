// Analyse: the best moves of the position shown, and the review of the main line.

import { $, element, setText } from "../shared/dom.js";
import { describeValue } from "../shared/messages.js";
import { Graph } from "./graph.js";
import { Job, pause } from "./job.js";

const SETTLING_TIME = 120; // ms; a position that is only stepped through is not analysed
const HEATS = [1, 0.8, 0.5]; // of the best moves' cells
const VERDICTS = { inaccuracy: "an inaccuracy", mistake: "a mistake", blunder: "a blunder" };

// Nodes get `analysis`, { value, proven, lines }, and `review`, { before, after, best, mark }.
// Every value is for X.
export class Analysing {
  #app;
  #graph;
  #analysing = new Job(
    (node, signal) => this.#analyse(node, signal),
    () => this.#app.redraw(),
  );
  #reviewing = new Job(
    (end, signal) => this.#review(end, signal),
    () => this.#app.redraw(),
  );
  #linesShown = null;

  keys = {
    p: () => $("engine").click(),
    " ": () => $("lines").querySelector("button")?.click(),
    m: () => this.#goToNextMistake(),
    ArrowUp: () => this.#goToSibling(-1),
    ArrowDown: () => this.#goToSibling(1),
    Delete: () => $("delete").click(),
  };

  constructor(app) {
    this.#app = app;
    this.#graph = new Graph($("graph"), (node) => app.goTo(node));
    $("engine").onchange = () => app.update();
    $("analyst").onchange = () => {
      this.stop();
      app.update();
    };
    $("promote").onclick = () => app.edit(() => app.game.current.promote());
    $("delete").onclick = () => app.edit(() => app.game.cut(app.game.current));
  }

  stop() {
    this.#analysing.workOn(null);
    this.#reviewing.workOn(null);
  }

  // Draws the panel, and returns what the board, the move list and the status line should show.
  update() {
    const { game } = this.#app;
    const { current, root } = game;
    const isOn = $("engine").checked;
    const isDue = (node) => node.path().some(({ review }) => !review);
    this.#drawAnalysts();
    const analyst = $("analyst").value;
    for (const node of root.all().filter((each) => each.analyst !== analyst)) {
      Object.assign(node, { analyst, analysis: null, review: null, isAnalysed: false });
    }
    this.#analysing.workOn(isOn && !current.result && !current.isAnalysed ? current : null);
    this.#reviewing.workOn((isOn && [game.last, current].find(isDue)) || null);

    document.body.classList.toggle("is-engine-on", isOn);
    $("promote").disabled = current.isOnMainLine();
    $("delete").disabled = current === root;
    this.#drawValue(isOn);
    this.#drawLines(isOn ? current.analysis : null);
    this.#graph.draw(
      [root, ...game.last.path()],
      current,
      [0, 1].map((player) => game.nameOf(player)),
      this.#reviewing.hasFailed,
    );
    if (!isOn) return { status: this.#describe(null) };
    return {
      status: this.#describe(current.review),
      notes: notesOn(current),
      mark: current.review?.mark,
      describe: ({ review }) =>
        review ? { mark: review.mark ?? "", value: describeValue(review.after) } : {},
    };
  }

  // The policies that were given to `uttt serve` may take the place of the page's own.
  #drawAnalysts() {
    const { game, server } = this.#app;
    const labels = server.offer[game.kind].analysts;
    const menu = $("analyst");
    if ([...menu.options].slice(1).map(({ value }) => value).join() !== labels.join()) {
      const options = labels.map((label) => new Option(label, label));
      menu.replaceChildren(new Option("Full strength", ""), ...options);
    }
    menu.parentElement.hidden = !labels.length;
  }

  async #analyse(node, signal) {
    const { game, server } = this.#app;
    const onAnswer = (analysis) => {
      node.analysis = analysis;
      this.#app.redraw();
    };
    await pause(SETTLING_TIME, signal);
    const analyst = $("analyst").value || null;
    await server.ask({ ask: "analysis", analyst, ...game.about(node) }, { signal, onAnswer });
    node.isAnalysed = true;
    this.#app.redraw();
  }

  async #review(end, signal) {
    const { game, server } = this.#app;
    const isDue = (node) => !node.review;
    const path = end.path();
    // A review runs backwards. One that did not reach the first move starts again.
    const first = path.findIndex(isDue);
    const nodes = first === 0 ? path : path.slice(first, path.findLastIndex(isDue) + 1);
    if (!nodes.length) return;
    const onAnswer = (review) => {
      const node = nodes[review.number - 1];
      node.review = { ...review, mark: node.isGiven ? null : review.mark };
      this.#app.redraw();
    };
    await pause(SETTLING_TIME, signal);
    const moves = nodes.map(({ move }) => move);
    const [analyst, whole] = [$("analyst").value || null, nodes.length === path.length];
    await server.ask(
      { ask: "review", analyst, whole, ...game.about(nodes[0].parent, moves) },
      { signal, onAnswer },
    );
  }

  #describe(review) {
    const { game } = this.#app;
    const { current } = game;
    const [result, ink] = [game.resultAt(current), "XO"[current.player]];
    if (review?.mark && !result) {
      const { before, after, best, mark } = review;
      const mover = "XO"[current.parent.player];
      const thrown = `threw away a proven ${before.value ? "win" : "draw"}`;
      const verdict = before.proven && after.proven ? thrown : `made ${VERDICTS[mark]}`;
      return { text: `${mover} ${verdict}. Best was ${best}.`, ink: mover };
    }
    if (result) return { text: game.describeResult(current), ink: "XO"[result.winner] };
    return { text: `${ink} to play${game.grid.where(current.position)}`, ink };
  }

  #drawValue(isOn) {
    const { result, analysis, review, isAnalysed } = this.#app.game.current;
    const known = result
      ? { value: [1, -1][result.winner] ?? 0, proven: true }
      : (analysis ?? review?.after);
    const basis = result
      ? "The game is over"
      : known?.proven
        ? "Proven"
        : isAnalysed
          ? "Estimate"
          : this.#analysing.hasFailed
            ? "No answer"
            : "Thinking…";
    setText($("value"), isOn && known ? describeValue(known) : "");
    setText($("basis"), isOn ? basis : "Show the best moves and the mistakes");
    $("value").className = known ? leaderOf(known) : "";
    if (known) $("gauge").style.setProperty("--value", known.value);
  }

  #drawLines(analysis) {
    if (analysis === this.#linesShown) return;
    this.#linesShown = analysis;
    $("lines").replaceChildren(...(analysis?.lines ?? []).map((line) => this.#newLine(line)));
  }

  #newLine(line) {
    const { game, board } = this.#app;
    const buttons = line.moves.map((move, n) =>
      element(
        "button",
        {
          className: "XO"[(game.current.player + n) % 2],
          tabIndex: n ? -1 : 0,
          onclick: () => this.#app.play(line.moves.slice(0, n + 1)),
        },
        move,
      ),
    );
    const value = element("b", { className: leaderOf(line) }, describeValue(line));
    value.classList.toggle("is-proven", line.proven);
    const pointers = {
      onpointerenter: () => board.pointAt(line.moves[0]),
      onpointerleave: () => board.pointAt(null),
    };
    return element("li", pointers, value, ...buttons);
  }

  #goToSibling(step) {
    const { current } = this.#app.game;
    const siblings = current.parent?.children ?? [current];
    this.#app.goTo(siblings.at((siblings.indexOf(current) + step) % siblings.length));
  }

  #goToNextMistake() {
    const { root, current } = this.#app.game;
    const mistakes = root.line().filter(({ review }) => review?.mark);
    this.#app.goTo(mistakes.find(({ ply }) => ply > current.ply) ?? mistakes[0]);
  }
}

const leaderOf = ({ value }) => (Math.abs(value) < 0.005 ? "" : value > 0 ? "X" : "O");

// The best moves' values, for the player who would make them.
function notesOn({ analysis, player }) {
  const noteOf = ({ moves, value, proven }, rank) => {
    const own = player ? -value : value;
    const figure = `${own < -0.005 ? "−" : "+"}${Math.min(Math.abs(own), 0.99).toFixed(2).slice(1)}`;
    return [
      moves[0],
      { text: proven ? ["Loss", "Draw", "Win"][own + 1] : figure, heat: HEATS[rank] },
    ];
  };
  return new Map(analysis?.lines.map(noteOf));
}
