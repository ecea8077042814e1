// The dialog that sets up a game to play.

import { $ } from "../shared/dom.js";
import { RULES } from "../shared/messages.js";
import { stored } from "../shared/stored.js";
import { Game } from "./game.js";

const form = $("new-game").querySelector("form");
const fields = form.elements;
const choices = stored("localStorage", "choices", 1); // { kind, rules, levels } of the last new game
const COMPUTERS = {
  X: [false, true],
  O: [true, false],
  people: [false, false],
  computers: [true, true],
};

export function addNewGame(app) {
  const { server } = app;
  let from = null; // the position that the game starts from, if it is not the usual one

  function show(position) {
    const last = (app.game.mode === "play" ? app.game : choices.read()) ?? app.game;
    const { kind, rules } = position ? app.game : last;
    const { levels } = last;
    from = position;
    fill(
      fields.kind,
      Object.entries(server.offer).map(([value, { title }]) => [title, value]),
      kind,
    );
    fields.kind.disabled = fields.rules.disabled = from !== null;
    if (last.mode !== "analyse") {
      fields.sides.value = Object.keys(COMPUTERS).find((sides) =>
        COMPUTERS[sides].every((isComputer, player) => isComputer === (levels[player] !== null)),
      );
    }
    offerChoices(rules, levels);
    $("new-game").querySelector("h2").textContent = from ? "Play from this position" : "New game";
    fields.analyse.hidden = from !== null;
    $("new-game").showModal();
  }

  function offerChoices(rules, [xLevel, oLevel] = []) {
    const offer = server.offer[fields.kind.value];
    const levels = offer.levels.map((level) => [level, level]);
    fill(
      fields.rules,
      offer.rules.map((name) => [RULES[name] ?? name, name]),
      rules,
    );
    const offered = (...names) => names.find((name) => offer.levels.includes(name));
    fill(fields.xlevel, levels, offered(xLevel, oLevel, offer.level));
    fill(fields.olevel, levels, offered(oLevel, xLevel, offer.level));
    fields.rules.parentElement.hidden = offer.rules.length === 1;
    showLevels();
  }

  function showLevels() {
    const [isX, isO] = COMPUTERS[fields.sides.value];
    if (isX && !isO && fields.xlevel.parentElement.hidden) {
      fields.xlevel.value = fields.olevel.value;
    }
    if (isO && !isX && fields.olevel.parentElement.hidden) {
      fields.olevel.value = fields.xlevel.value;
    }
    fields.xlevel.parentElement.hidden = !isX;
    fields.olevel.parentElement.hidden = !isO;
  }

  fields.kind.onchange = () =>
    offerChoices(fields.rules.value, [fields.xlevel.value, fields.olevel.value]);
  for (const choice of fields.sides) choice.onchange = showLevels;
  form.onsubmit = ({ submitter }) => {
    const game = { kind: fields.kind.value, rules: fields.rules.value, start: from };
    const levels = [fields.xlevel, fields.olevel].map((menu) =>
      menu.parentElement.hidden ? null : menu.value,
    );
    if (submitter !== fields.analyse) choices.write({ kind: game.kind, rules: game.rules, levels });
    app.open(
      Game.open(server, submitter === fields.analyse ? game : { ...game, mode: "play", levels }),
    );
  };
  for (const button of document.querySelectorAll(".new-game")) button.onclick = () => show(null);
  $("play-from-here").onclick = () => show(app.game.current.position);
}

function fill(menu, choices, chosen) {
  menu.replaceChildren(
    ...choices.map(([text, value]) => new Option(text, value, false, value === chosen)),
  );
}
