// The games that this browser has played or analysed lately. All its tabs share them.

import { readAddress } from "../shared/address.js";
import { newId, stored } from "../shared/stored.js";
import { Game } from "./game.js";

const KEPT_GAMES = 50;
const shelf = stored("localStorage", "games", 1);

// An address, at whatever position.
export const contentOf = (address) => address.replace(/&at=\d+$/, "");

// { id, mode, address, title, moves, time, result }, with the one shown last in front.
export const recentGames = () => shelf.read() ?? [];

// A game against a level that this server lacks can still be looked at.
export async function openSaved(server, { id, address }, fields = {}) {
  const { kind, levels, names } = readAddress(address);
  if (levels.some((level) => level && !server.offer[kind]?.levels.includes(level))) {
    const named = levels.map((level, player) => level ?? names[player]);
    return Game.at(server, address, { mode: "analyse", names: named, levels: [null, null] });
  }
  return Game.at(server, address, { id, saved: contentOf(address), ...fields });
}

// It never replaces what another tab has saved since, or a game with an empty board.
export function keep(game, description) {
  const { mode, address } = game;
  const [content, moves, games] = [contentOf(address), game.end.ply, recentGames()];
  const known = games.find(({ id }) => id === game.id);
  const isSame = known && contentOf(known.address) === content;
  if (known && !isSame) {
    if (content === game.saved) return;
    if (contentOf(known.address) !== game.saved || (known.moves && !moves)) game.id = newId();
  }
  game.saved = content;
  const entry = { ...description, id: game.id, mode, address, moves };
  entry.time = isSame ? known.time : Date.now();
  // A game with no moves is kept only until another of its mode comes along.
  const others = games.filter(
    (each) =>
      each.id !== game.id &&
      contentOf(each.address) !== content &&
      (each.moves || each.mode !== mode),
  );
  shelf.write([entry, ...others].slice(0, KEPT_GAMES));
}
