// What the table's analyst thinks of the position shown.

import { $ } from "../shared/dom.js";
import { describeValue } from "../shared/messages.js";
import { moveName } from "./session.js";

const LEAST_SHARE = 0.005;
const percent = (share) => (share < LEAST_SHARE ? "" : `${Math.round(100 * share)}%`);

// Returns the notes for the board's cells.
export function drawOverlay(session, { game, node }, isOver) {
  const { analyst } = session.view;
  const isOn = $("overlay").checked && analyst !== null;
  const isWanted = isOn && !isOver && !session.trouble;
  const analysis = isWanted ? session.analysis(node.position, game.rules) : null;
  const shares = (analysis?.moves ?? []).toSorted((one, other) => other[1] - one[1]);
  $("analysis").hidden = analyst === null;
  $("analyst").textContent = $("analyst").title = analyst;
  $("opinion").hidden = !isOn;

  let text = analysis?.error ?? (analysis ? "No value" : "Thinking…");
  if (isOver) {
    text = "The game is over";
    $("balance").style.setProperty("--value", [1, -1][game.winner] ?? 0);
  } else if (typeof analysis?.value === "number") {
    const value = node.player ? -analysis.value : analysis.value;
    text = describeValue({ value });
    $("balance").style.setProperty("--value", value);
  }
  $("value").textContent = text;
  $("favourites").textContent = shares
    .slice(0, 3)
    .filter(([, share]) => share >= LEAST_SHARE)
    .map(([action, share]) => `${moveName(action)} ${percent(share)}`)
    .join("   ");

  const noteOf = (share) => ({ text: percent(share), heat: (share / shares[0][1]) ** 0.7 });
  return new Map(shares.map(([action, share]) => [moveName(action), noteOf(share)]));
}
