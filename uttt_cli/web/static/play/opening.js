// The dialog that opens a pasted game, a file, or a recent game.

import { $, element } from "../shared/dom.js";
import { counted, describeResult } from "../shared/messages.js";
import { Node } from "../shared/tree.js";
import { Game } from "./game.js";
import { recentGames } from "./library.js";
import { MAX_QUESTION, sizeOf } from "./server.js";

const MAX_TEXT = MAX_QUESTION - 1000; // leaves room for the rest of the question
const ADDRESS = /^\s*(?:https?:\/\/\S*)?#(v=\S*)\s*$/;
const form = $("open").querySelector("form");
const fields = form.elements;

export function addOpening(app) {
  const { server } = app;

  function open(game) {
    $("open").close();
    app.open(game);
  }

  async function read(whole) {
    const address = whole.match(ADDRESS)?.[1];
    if (address) return open(await Game.at(server, address));
    const text = fitting(whole);
    const [game, rules] = fields.variant.value.split(" ");
    const { games } = await server.ask({
      ask: "read",
      text,
      game,
      rules,
      numbering: fields.numbering.value || null,
    });
    if (games.length === 1 && text === whole) return open(await gameOf(games[0]));
    list(
      `${text === whole ? "It holds" : "It is long, and begins with"} ${counted(games.length, "game")}`,
      games.map((record, n) => ({
        title: `${n + 1}. ${record.names.map((name, player) => name ?? "XO"[player]).join(" – ")}`,
        detail: `${record.result ? `${describeResult(record.result)}, ` : ""}${counted(record.moves.length, "move")}`,
        onclick: () => open(gameOf(record)),
      })),
    );
  }

  function gameOf({ moves, ...record }) {
    const root = new Node();
    return Game.open(server, {
      ...record,
      root,
      current: moves.reduce((node, move) => node.child(move), root),
    });
  }

  async function tryReading(text) {
    $("open-error").textContent = "";
    await read(text).catch((error) => ($("open-error").textContent = error.message));
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    tryReading(fields.text.value);
  };
  fields.text.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  };
  $("choose-file").onclick = () => fields.file.click();
  fields.file.onchange = async () => {
    const text = await textOf(fields.file.files[0]);
    fields.file.value = "";
    fields.text.value = fitting(text); // so that it can be mended, or tried under other rules
    tryReading(text);
  };
  $("show-open").onclick = () => {
    const variants = Object.entries(server.offer).flatMap(([kind, { title, rules }]) =>
      rules.map(
        (name) => new Option(rules.length > 1 ? `${title}, ${name}` : title, `${kind} ${name}`),
      ),
    );
    fields.variant.replaceChildren(...variants);
    fields.variant.value = `${app.game.kind} ${app.game.rules}`;
    $("open-error").textContent = "";
    list(
      "Recent games",
      recentGames()
        .filter(({ moves }) => moves)
        .map(({ id, mode, address, title, moves, time }) => ({
          title,
          detail: `${mode === "play" ? "Played" : "Analysed"} ${new Date(time).toLocaleDateString()}, ${counted(moves, "move")}`,
          onclick: () => open(Game.at(server, address, { id })),
        })),
    );
    $("open").showModal();
    fields.text.select();
  };
  document.onpaste = ({ clipboardData }) => {
    if (document.querySelector("dialog[open]") || !app.game) return;
    $("show-open").click();
    tryReading((fields.text.value = clipboardData.getData("text")));
    return false;
  };
}

function list(heading, entries) {
  $("games-heading").textContent = entries.length ? heading : "";
  $("games").replaceChildren(
    ...entries.map(({ title, detail, onclick }) =>
      element(
        "button",
        { onclick },
        element("b", { className: "clipped" }, title),
        element("span", {}, detail),
      ),
    ),
  );
}

// As many whole lines as one question can hold.
function fitting(whole) {
  let text = whole;
  while (sizeOf(text) > MAX_TEXT) {
    const room = Math.floor(Math.min(0.95 * text.length, MAX_TEXT));
    text = text.slice(0, text.lastIndexOf("\n", room - 1) + 1 || room);
  }
  return text;
}

// The start of a file, in UTF-8 or, as PowerShell writes it, UTF-16.
async function textOf(file) {
  const bytes = new Uint8Array(await file.slice(0, 4 * MAX_TEXT).arrayBuffer());
  return new TextDecoder({ 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]]).decode(bytes);
}
