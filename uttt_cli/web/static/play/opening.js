// The dialog that opens a pasted game, a file, or a recent game.

import { $, element } from "../shared/dom.js";
import { counted, describeResult, describeVariant } from "../shared/messages.js";
import { Node } from "../shared/tree.js";
import { Game } from "./game.js";
import { openSaved, recentGames } from "./library.js";
import { MAX_QUESTION, sizeOf } from "./server.js";

const MAX_TEXT = MAX_QUESTION - 1000; // leaves room for the rest of the question
const ADDRESS = /^\s*[^\s#]*#(v=\S*)\s*$/;
const CODINGAME = /^ *(-1 -1|[0-8] [0-8])\b(?! \d+(\s|$))/m; // a line that starts with one pair
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const form = $("open").querySelector("form");
const fields = form.elements;

export function addOpening(app) {
  const { server } = app;

  function open(game) {
    $("open").close();
    app.open(game);
  }

  let reading = new AbortController(); // an answer counts only while the dialog still wants it
  $("open").addEventListener("close", () => reading.abort());

  async function read(whole) {
    reading.abort();
    const { signal } = (reading = new AbortController());
    const address = whole.match(ADDRESS)?.[1];
    if (address) {
      const game = await Game.at(server, address);
      return signal.aborted || open(game);
    }
    const text = fitting(whole);
    const games = await gamesIn(text, signal);
    if (games.length === 1 && text === whole) return open(gameOf(games[0]));
    list(
      `${text === whole ? "It holds" : "It is long, and begins with"} ${counted(games.length, "game")}`,
      games.map((record, n) => ({
        title: `${n + 1}. ${record.names.map((name, player) => name ?? "XO"[player]).join(" – ")}`,
        detail: `${record.result ? `${describeResult(record.result)}, ` : ""}${counted(record.moves.length, "move")}`,
        onclick: () => open(gameOf(record)),
      })),
    );
  }

  // Unless the menu names a game, the text says which it is, and not the game that is shown.
  async function gamesIn(text, signal) {
    const ask = async ([game, rules]) => {
      const numbering = fields.numbering.value || null;
      return (await server.ask({ ask: "read", text, game, rules, numbering }, { signal })).games;
    };
    if (fields.variant.value) return ask(fields.variant.value.split(" "));
    const errors = {};
    for (const kind of Object.keys(server.offer)) {
      try {
        const isCodinGame = kind === "uttt" && !fields.numbering.value && CODINGAME.test(text);
        return await ask([kind, isCodinGame ? "most_boards" : "standard"]);
      } catch (error) {
        errors[kind] = error;
      }
    }
    throw errors[/^\W*[a-g][1-7]\b/i.test(text) ? app.game.kind : "uttt"];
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
    const variants = Object.entries(server.offer).flatMap(([kind, offer]) =>
      offer.rules.map((name) => new Option(describeVariant(offer, name), `${kind} ${name}`)),
    );
    fields.variant.replaceChildren(new Option("Whichever game it is", ""), ...variants);
    $("open-error").textContent = "";
    list(
      "Recent games",
      recentGames()
        .filter(({ moves }) => moves)
        .map((saved) => ({
          title: saved.title,
          detail: [
            `${saved.mode === "play" ? "Played" : "Analysed"} ${DATE.format(saved.time)}`,
            counted(saved.moves, "move"),
            saved.result,
          ]
            .filter(Boolean)
            .join(" · "),
          onclick: () => open(openSaved(server, saved)),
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
