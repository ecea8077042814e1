// Which position is shown. It follows the table, but no faster than a person can watch.

const MOVE_TIME = 250; // ms
const RESULT_TIME = 2000;

export class Playhead {
  game = null;
  ply = 0;
  isFollowing = true;
  #session;
  #onChange;
  #shownAt = -Infinity;
  #timer = null;

  constructor(session, onChange) {
    this.#session = session;
    this.#onChange = onChange;
  }

  get node() {
    return this.game.nodes[this.ply];
  }

  get isAtEnd() {
    return this.ply === this.game.nodes.length - 1;
  }

  get isLive() {
    return this.isAtEnd && this.game === this.#session.newest;
  }

  goTo(ply, game = this.game) {
    this.#show(game, Math.max(0, Math.min(ply, game.nodes.length - 1)));
    this.isFollowing = this.isLive;
    this.#onChange();
  }

  goLive() {
    this.goTo(Infinity, this.#session.newest);
  }

  // Call this whenever the session has news.
  follow() {
    const { games, newest, player } = this.#session;
    clearTimeout(this.#timer);
    if (!games.includes(this.game)) return this.goLive();
    if (this.isFollowing && !this.isLive) {
      const isOwn = player !== null && (this.isAtEnd || this.node.player === player);
      const pause = isOwn ? 0 : this.isAtEnd ? RESULT_TIME : MOVE_TIME;
      const wait = this.#shownAt + pause - performance.now();
      if (wait > 0) {
        this.#timer = setTimeout(() => this.follow(), wait);
      } else {
        const next = player === null ? games[games.indexOf(this.game) + 1] : newest;
        this.isAtEnd ? this.#show(next, 0) : this.#show(this.game, this.ply + 1);
        return this.follow();
      }
    }
    this.#onChange();
  }

  #show(game, ply) {
    Object.assign(this, { game, ply });
    this.#shownAt = performance.now();
  }
}
