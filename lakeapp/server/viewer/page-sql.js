// A query's rows, as pictures where they point at some, and as a table.

import { post } from "./api.js";
import { count, el, table } from "./dom.js";
import { Grid } from "./grid.js";
import { heading } from "./layout.js";
import { link, refine, reload, scope } from "./route.js";

const ROWS = 500;
const CELL_LETTERS = 200;
const PLACES = [
  "tracklet_id",
  "track_id",
  "video_id",
  "frame",
  "start_frame",
  "time_s",
  "start_s",
  "end_s",
  "x1",
  "y1",
  "x2",
  "y2",
];
const DRAWN = ["rle", "label", "score"];
const EXAMPLES = {
  "Longest tracks": "SELECT track_id, label, end_s - start_s AS seconds\nFROM tracks\nORDER BY seconds DESC\nLIMIT 60",
  "Least certain masks": "SELECT *\nFROM masks\nORDER BY score\nLIMIT 60",
  "Lines with a word": "SELECT video_id, start_s, end_s, text\nFROM cues\nWHERE text ILIKE '%water%'\nLIMIT 60",
  Tables:
    "SELECT table_name, list(column_name ORDER BY ordinal_position) AS columns\n" +
    "FROM information_schema.columns\nWHERE table_schema = 'main'\nGROUP BY ALL\nORDER BY 1",
};

function shown(value) {
  if (typeof value === "number" && !Number.isInteger(value)) return `${Number(value.toFixed(3))}`;
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > CELL_LETTERS ? `${text.slice(0, CELL_LETTERS)}…` : text;
}

async function cardsOf({ rows }) {
  const pick = (row, names) => Object.fromEntries(Object.entries(row).filter(([name]) => names.includes(name)));
  // A column may have a place's name and hold something else. Such rows still make a table.
  const cards = await post("pictures", { ...scope(), rows: rows.map((row) => pick(row, PLACES)) }).catch(() => []);
  const caption = (row) =>
    Object.entries(row)
      .filter(([name]) => ![...PLACES, ...DRAWN, "run_id"].includes(name))
      .map(([name, value]) => (typeof value === "string" ? shown(value) : `${name} ${shown(value)}`))
      .join(" · ");
  const own = ({ rle, label, score }) => ({
    rle,
    label: label == null ? null : shown(label),
    score: typeof score === "number" ? score : null,
  });
  return rows
    .map((row, index) => [row, cards[index]])
    .filter(([, card]) => card)
    .map(([row, card]) => ({ ...card, ...(card.kind === "moment" && own(row)), caption: caption(row) }));
}

async function results(query, view) {
  const answer = await post("sql", { query, limit: ROWS });
  const cards = await cardsOf(answer);
  const pictures = cards.length > 0 && view !== "table";
  const tab = (name, text) =>
    el(pictures === (name === "pictures") ? "a.current" : "a", { href: link("sql", { query, view: name }) }, text);
  const names = answer.columns.map((column) => column.name);
  return [
    el(
      "div.row.result",
      {},
      cards.length > 0 && el("nav.tabs", {}, tab("pictures", "Pictures"), tab("table", "Table")),
      count(answer.rows.length, "row"),
      answer.truncated && el("span.notice", {}, answer.note),
      answer.warnings.map((warning) => el("span.notice", {}, warning)),
    ),
    pictures
      ? await Grid.ofCards(cards)
      : table(
          names,
          answer.rows.map((row) => names.map((name) => shown(row[name]))),
        ),
  ];
}

export async function sqlPage(lake, { query, view }) {
  const run = () => (box.value === query ? reload() : refine({ query: box.value }));
  const box = el("textarea", { rows: 5, spellcheck: false, ariaLabel: "Query" });
  box.value = query ?? EXAMPLES[lake.has_masks && !lake.has_tracks ? "Least certain masks" : "Longest tracks"];
  box.onkeydown = (event) => void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());
  const example = ([name, text]) => el("a.chip", { href: link("sql", { query: text }) }, name);
  return [
    heading("SQL", "Rows with a tracklet_id, a track_id, or a video_id and a frame or time, show as pictures."),
    box,
    el(
      "div.row.chips",
      {},
      el("button.primary", { onclick: run }, "Run ", el("kbd", {}, "Ctrl ↵")),
      Object.entries(EXAMPLES).map(example),
    ),
    query ? await results(query, view).catch((error) => el("pre.error", {}, error.message)) : null,
  ];
}
