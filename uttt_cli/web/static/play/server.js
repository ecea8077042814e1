// Questions to the server, which holds the rules and the searches, and remembers nothing.

import { Connection } from "../shared/connection.js";

const BUSY_DELAY = 250; // ms
export const MAX_QUESTION = 65_000; // bytes of JSON; the server closes a connection that sends 64 KiB

export const sizeOf = (value) => new Blob([JSON.stringify(value)]).size;

export class Server {
  trouble = "Connecting…"; // null while connected
  offer = null; // for each game: its title, rules and levels
  isTableInUse = false;
  #connection;
  #open = new Map(); // by number: { question, onAnswer, resolve, reject }
  #asked = 0;

  constructor(onChange) {
    this.#connection = new Connection("study", {
      onMessage: (message) => {
        if (message.type === "offer") this.#greet(message.games);
        else if (message.type === "table") this.isTableInUse = message.in_use;
        else return this.#receive(message);
        onChange();
      },
      onClose: (trouble) => {
        this.trouble = trouble;
        onChange();
      },
    });
  }

  // Gives the last answer, however often the connection is lost before it.
  // After `signal` withdraws a question, nothing more is heard of it.
  ask(question, { signal, onAnswer = () => {} } = {}) {
    if (sizeOf(question) > MAX_QUESTION) return Promise.reject(new Error("it is too long"));
    if (signal?.aborted) return new Promise(() => {});
    const id = ++this.#asked;
    signal?.addEventListener("abort", () => {
      if (this.#open.delete(id)) this.#connection.send({ id, ask: "nothing" });
    });
    return new Promise((resolve, reject) => {
      this.#open.set(id, { question, onAnswer, resolve, reject });
      this.#send(id);
    });
  }

  #send(id) {
    if (this.#open.has(id) && !this.trouble) {
      this.#connection.send({ id, ...this.#open.get(id).question });
    }
  }

  #greet(offer) {
    this.offer = offer;
    this.trouble = null;
    for (const id of this.#open.keys()) this.#send(id);
  }

  #receive({ type, id, ...answer }) {
    const asked = this.#open.get(id);
    if (!asked) return;
    if (type === "answer") return asked.onAnswer((asked.answer = answer));
    if (type === "busy") return setTimeout(() => this.#send(id), BUSY_DELAY);
    this.#open.delete(id);
    if (type === "done") asked.resolve(asked.answer);
    else asked.reject(new Error(answer.error));
  }
}
