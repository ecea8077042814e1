// Work that goes on for as long as it is about the same thing.

import { notify } from "../shared/messages.js";

export class Job {
  #subject = null;
  #controller = new AbortController();
  #work;

  // `work` is given a subject, and a signal that aborts when the subject changes.
  constructor(work) {
    this.#work = work;
  }

  workOn(subject) {
    if (subject === this.#subject) return;
    this.#controller.abort();
    this.#subject = subject;
    this.#controller = new AbortController();
    if (subject) {
      this.#work(subject, this.#controller.signal).catch((error) => notify(error.message));
    }
  }
}

// Never ends if `signal` aborts first.
export const pause = (ms, signal) =>
  new Promise((resume) => setTimeout(() => signal.aborted || resume(), ms));
