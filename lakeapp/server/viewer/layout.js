// The parts that pages share.

import { choice, el, number } from "./dom.js";
import { dot, thumbnail } from "./pictures.js";
import { refine } from "./route.js";

export function heading(title, summary, ...controls) {
  const titles = el("div.titles", {}, el("h1", {}, title), el("p", {}, summary));
  return el("header.heading", {}, titles, el("div.row", {}, controls));
}

export const empty = (title, text, command) =>
  el("div.empty", {}, el("h2", {}, title), el("p", {}, text), command && el("pre", {}, command));

/** What to do next on a lake that has no results yet. */
export function nextStep(lake) {
  const run = (command) => `lake ${command} --lake ${lake.shell_path}`;
  if (!lake.videos) return empty("This lake has no videos", "Add a folder of them, then reload.", run("ingest FOLDER"));
  if (lake.cues || lake.tags) {
    return empty("Nothing is learned yet", "Learn objects from the subtitles and tags, then reload.", run("train"));
  }
  const advice =
    "Put subtitles or a tags.csv beside the videos and ingest them again, or transcribe their sound. " +
    "Or use what another lake has learned.";
  const commands = ["ingest FOLDER --transcribe", "train"].map(run).join("\n");
  return empty("There are no words to learn from", advice, `${commands}\n\n${run("predict --from OTHER_LAKE")}`);
}

/** The choice of iteration, and between learned and predicted results, as far as the lake has them. */
export function scopeChoices(lake) {
  const iterations = Array.from({ length: lake.last_iteration + 1 }, (_, index) => [index, `${index}`]);
  const sources = [
    [false, "learned"],
    [true, "predicted"],
  ];
  return [
    lake.has_both && choice("Results", sources, lake.predicted, (predicted) => refine({ predicted, iteration: null })),
    !lake.predicted &&
      lake.last_iteration > 0 &&
      choice("Iteration", iterations, lake.iteration, (iteration) => refine({ iteration })),
  ];
}

/** A link that shows a few pictures of a label, a cluster or a video. */
export function tile(href, covers, title, label, ...lines) {
  return el(
    "a.tile",
    { href },
    el(`div.mosaic.of-${covers.length}`, {}, covers.map(thumbnail)),
    el("div.title", {}, label !== undefined && dot(label), el("b", { title }, title)),
    lines.filter(Boolean).map((line) => el("div.place", { title: line }, line)),
  );
}

export const tally = (value) => el("data", {}, number(value));
