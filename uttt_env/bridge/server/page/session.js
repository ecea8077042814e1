// The connection to the server, and all that it has said.

const KEPT_GAMES = 20;
const REPLY_DELAY = 350; // ms for which a person sees their own move before the answer to it
const RETRY_DELAY = 1000;

export class Session {
  isOnline = false;
  view = null; // the newest message about the table
  games = []; // { number, frames, isOver, winner }, oldest first
  player = null; // our seat
  #analyses = new Map();
  #wanted = null;
  #inbox = Promise.resolve();
  #holdUntil = 0;

  constructor(onChange) {
    this.onChange = onChange;
    this.#connect();
  }

  send(message) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  move(action) {
    this.send({ action: "move", x: action % 9, y: Math.floor(action / 9) });
  }

  // The analyst's opinion if it has come; otherwise asks for it.
  analysis(position) {
    if (!this.#analyses.has(position) && this.#wanted !== position) {
      this.#wanted = position;
      this.send({ action: "analyze", position });
    }
    return this.#analyses.get(position);
  }

  #connect() {
    const inTurn = (step) => (this.#inbox = this.#inbox.then(step).then(this.onChange));
    this.socket = new WebSocket(new URL("viewer", location.href.replace("http", "ws")));
    this.socket.onmessage = ({ data }) => inTurn(() => this.#receive(JSON.parse(data)));
    this.socket.onclose = () =>
      inTurn(() => {
        this.isOnline = false;
        this.player = this.#wanted = null;
        this.#analyses.clear();
        setTimeout(() => this.#connect(), RETRY_DELAY);
      });
  }

  async #receive(message) {
    if (message.type === "seat") this.player = message.player;
    if (message.type === "view") await this.#follow(message);
    if (message.type === "analysis") {
      if (this.#analyses.size > 2000) this.#analyses.clear();
      this.#analyses.set(message.position, message);
    }
  }

  async #follow(view) {
    const wait = this.#holdUntil - performance.now();
    if (wait > 0) await new Promise((resume) => setTimeout(resume, wait));
    if (this.games.at(-1)?.number !== view.game) {
      const played = this.games.filter((game) => game.frames.length > 1);
      this.games = [...played.slice(1 - KEPT_GAMES), { number: view.game, frames: [] }];
    }
    const game = this.games.at(-1);
    game.frames.splice(view.first, Infinity, ...view.frames);
    game.isOver = view.legal.length === 0;
    game.winner = view.winner;
    if (this.player !== null && view.frames.at(-1).position[0] !== "XO"[this.player]) {
      this.#holdUntil = performance.now() + REPLY_DELAY;
    }
    this.view = view;
    this.isOnline = true;
  }
}
