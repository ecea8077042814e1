// The players' cards at the table: names, the score, and taking or leaving a seat.

import { $, element } from "../shared/dom.js";
import { askFirst } from "../shared/messages.js";
import { addPlayerCard } from "../shared/players.js";

export function addSeats(session, playhead) {
  const seats = [0, 1].map((player) => addSeat(session, playhead, player));
  seats[0].card.after($("drawn"));
  return (mover) => {
    const score = scoreShown(playhead);
    seats.forEach((seat, player) => seat.draw(score.wins[player], mover === player));
    $("draws").textContent = score.draws;
  };
}

// A game counts once its end has been shown.
function scoreShown({ game: { wins, draws, ending, winner }, isAtEnd }) {
  if (isAtEnd || !ending || ending === "abandoned") return { wins, draws };
  return { wins: wins.map((count, n) => count - (n === winner)), draws: draws - (winner === null) };
}

function addSeat(session, playhead, player) {
  const mark = "XO"[player];
  const { card, draw } = addPlayerCard($("players"), mark);
  const wins = element("span", { className: "wins", title: "Games won in this match" });
  const sit = element("button", { className: "primary" }, `Play as ${mark}`);
  const leave = element("button", {}, "Leave");
  sit.dataset.once = leave.dataset.once = "";
  card.append(wins, sit, leave);
  sit.onclick = () => {
    session.sit(player);
    playhead.goLive();
  };
  leave.onclick = () => {
    if (session.newest.ending) session.leave();
    else askFirst("Leave the table, and abandon this game?", "Leave", () => session.leave());
  };
  return {
    card,
    draw(count, isToMove) {
      const { view, trouble } = session;
      const isOurs = session.player === player;
      const isNew = isOurs && playhead.isLive && view.phase === "waiting";
      const name = (isNew ? null : playhead.game.players[player]) ?? view.seats[player];
      const isFree =
        view.seats[player] === null || (view.resident === player && view.seats.includes(null));
      draw(isOurs && name === "person" ? "You" : (name ?? "Empty"), isToMove);
      wins.textContent = count;
      sit.hidden = !isFree || session.player !== null || trouble !== null;
      leave.hidden = !isOurs || name !== "person"; // an earlier game may be shown
    },
  };
}
