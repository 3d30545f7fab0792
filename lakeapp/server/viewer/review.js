// Accept, reject, rename and undo. Cards change at once; the requests follow one by one, in the order given.

import { post, request } from "./api.js";
import { ask, count, el } from "./dom.js";
import { Grid } from "./grid.js";
import { reload, scope } from "./route.js";
import { complain, tell } from "./toast.js";

const DONE = { accept: "Accepted", reject: "Rejected", rename: "Renamed" };
const restorers = new Map(); // by correction, for those made on this page
let queue = Promise.resolve();
let waiting = 0;

addEventListener("beforeunload", (event) => waiting && event.preventDefault());

function enqueue(job) {
  waiting += 1;
  queue = queue
    .then(job)
    .catch(complain)
    .then(() => --waiting || dispatchEvent(new Event("lake-corrected")));
}

/** Resolves once every correction given so far is stored. */
export const settled = () => queue;

export const correctable = (card) => card.kind !== "moment";

const askName = (title, value) => ask(title, "Save", { value: value ?? "", list: "known-labels", maxLength: 100 });
const undoButton = (id) => el("button", { onclick: () => undo(id) }, "Undo ", el("kbd", {}, "U"));

/** Give a verdict on the selected cards, and move on to the next card. */
export async function judge(verdict) {
  const grid = Grid.current;
  const chosen = [...(grid?.selected ?? [])].filter(correctable);
  const cards = chosen.filter((card) => verdict !== "accept" || card.label != null);
  if (!cards.length) return chosen.length && tell("It has no name to accept. Press R to name it.");
  const noun = count(cards.length, cards[0].kind);
  const label = verdict === "rename" ? await askName(`Name ${noun}`, cards[0].label) : undefined;
  if (label === null) return;
  const before = cards.map(({ label, verdict }) => ({ label, verdict }));
  const restore = () => cards.forEach((card, index) => grid.update(card, before[index]));
  for (const card of cards) grid.update(card, { verdict, label: label ?? card.label });
  const masks = cards.filter((card) => !card.tracklet_ids);
  const body = {
    ...scope(),
    verdict,
    label,
    tracklets: cards.flatMap((card) => card.tracklet_ids ?? []),
    masks: masks.map(({ video_id, old_label, start_frame, end_frame }) => ({
      video_id,
      label: old_label,
      start_frame,
      end_frame,
    })),
  };
  enqueue(async () => {
    const made = await post("corrections", body).catch((error) => {
      restore();
      throw error;
    });
    grid.allowForLeaving(cards.length);
    restorers.set(made.correction_id, { grid, restore });
    // The server puts a name in the lake's one form: lower case and singular.
    for (const card of cards) if (card.label === label) grid.update(card, { label: made.label });
    tell(`${DONE[verdict]} ${noun}${label ? ` to “${made.label}”` : ""}.`, undoButton(made.correction_id));
  });
  grid.select(grid.cursor + 1);
}

/** Name, or reject, every tracklet of a cluster. */
export async function judgeCluster(verdict, { category_id, tracklets, label: current }) {
  const noun = count(tracklets, "tracklet");
  const label = verdict === "rename" ? await askName(`Name this cluster of ${noun}`, current) : undefined;
  if (label === null) return;
  enqueue(async () => {
    const made = await post("corrections", { ...scope(), verdict, label, cluster: category_id });
    tell(`${DONE[verdict]} ${noun}${label ? ` to “${made.label}”` : ""}.`, undoButton(made.correction_id));
    reload();
  });
}

export function undo(id = "latest") {
  enqueue(async () => {
    const { correction_id } = await request("DELETE", `api/corrections/${id}`);
    const made = restorers.get(correction_id);
    const newest = correction_id === Math.max(...restorers.keys());
    restorers.delete(correction_id);
    if (made?.grid === Grid.current && newest) made.restore();
    else reload();
    tell(`Undid correction ${correction_id}.`);
  });
}
