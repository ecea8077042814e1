// The games that this browser has played or analysed lately.

import { stored } from "../shared/stored.js";

const KEPT_GAMES = 50;
const shelf = stored("localStorage", "games", 1);

// { id, mode, address, title, moves, time }, newest first.
export const recentGames = () => shelf.read() ?? [];

// The one that an address holds, at whatever position.
export function findGame(address) {
  const whole = (text) => text.replace(/&at=\d+$/, "");
  return recentGames().find((each) => whole(each.address) === whole(address));
}

export function keep(game, title) {
  const { id, mode, address } = game;
  const entry = { id, mode, address, title, moves: game.end.ply, time: Date.now() };
  // A game with no moves is kept only until another of its mode comes along.
  const others = recentGames().filter(
    (each) => each.id !== id && (each.moves || each.mode !== mode),
  );
  shelf.write([entry, ...others].slice(0, KEPT_GAMES));
}
