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

// Whether a saved game has every move of an address's.
export function covers(saved, address) {
  const has = (ours, theirs) =>
    theirs.children.every((child) => {
      const same = ours.children.find(({ move }) => move === child.move);
      return same && has(same, child);
    });
  return has(readAddress(saved.address).root, readAddress(address).root);
}

export function canPlay(server, { address }) {
  const { kind, levels } = readAddress(address);
  return levels.every((level) => !level || server.offer[kind]?.levels.includes(level));
}

// A game against a level that this server lacks can still be looked at.
export async function openSaved(server, { id, address }, fields = {}) {
  if (!canPlay(server, { address })) {
    const { levels, names } = readAddress(address);
    const named = levels.map((level, player) => level ?? names[player]);
    return Game.at(server, address, { mode: "analyse", names: named, levels: [null, null] });
  }
  return Game.at(server, address, { id, saved: contentOf(address), ...fields });
}

// It never replaces what another tab has saved since, or a game with an empty board.
export function keep(game, description) {
  const { mode, address } = game;
  const [content, moves, games] = [contentOf(address), game.end.ply, recentGames()];
  const own = games.find(({ id }) => id === game.id);
  const twin = games.find((each) => contentOf(each.address) === content);
  if (own && own !== twin) {
    if (content === game.saved && covers(own, address)) return;
    if (contentOf(own.address) !== game.saved || (own.moves && !moves)) game.id = newId();
  }
  if (twin?.moves && !(own?.id === game.id && own.moves)) game.id = twin.id;
  game.saved = content;
  const entry = { ...description, id: game.id, mode, address, moves };
  entry.time = twin?.id === game.id ? twin.time : Date.now();
  // A game with no moves is kept only until another of its mode comes along.
  const others = games.filter(
    (each) => each.id !== game.id && each !== twin && (each.moves || each.mode !== mode),
  );
  shelf.write([entry, ...others].slice(0, KEPT_GAMES));
}
