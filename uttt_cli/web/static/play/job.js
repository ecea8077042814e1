// Work that goes on for as long as it is about the same thing.

import { notify } from "../shared/messages.js";

export class Job {
  #subject = null;
  #controller = new AbortController();
  #work;

  hasFailed = false; // at its present subject

  // `work` is given a subject, and a signal that aborts when the subject changes.
  constructor(work, onFailure) {
    this.#work = (...given) =>
      work(...given).catch((error) => {
        this.hasFailed = true;
        notify(error.message);
        onFailure();
      });
  }

  workOn(subject) {
    if (subject === this.#subject) return;
    this.#controller.abort();
    this.#subject = subject;
    this.#controller = new AbortController();
    this.hasFailed = false;
    if (subject) this.#work(subject, this.#controller.signal);
  }
}

// Never ends if `signal` aborts first.
export const pause = (ms, signal) =>
  new Promise((resume) => setTimeout(() => signal.aborted || resume(), ms));
