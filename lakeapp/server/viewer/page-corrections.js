// Every standing correction, newest first. Any of them can be undone.

import { get } from "./api.js";
import { count, el } from "./dom.js";
import { Feed } from "./grid.js";
import { empty, heading } from "./layout.js";
import { thumbnail } from "./pictures.js";
import { undo } from "./review.js";

function line({ correction_id, created_at, kind, verdict, label, old_label, boxes, covers }) {
  const what = `${old_label ?? "unnamed"} ${kind}`;
  const text = { accept: `Accepted ${what}`, reject: `Rejected ${what}`, rename: `Renamed ${what} to ${label}` }[
    verdict
  ];
  const when = new Date(`${created_at}Z`).toLocaleString();
  return el(
    "div.correction",
    {},
    covers.map(thumbnail),
    el("div", {}, el("b", {}, text), el("div.place", {}, `No. ${correction_id} · ${count(boxes, "frame")} · ${when}`)),
    el("button", { onclick: () => undo(correction_id) }, "Undo"),
  );
}

export async function correctionsPage() {
  const feed = await new Feed("div", (page) => get("corrections", page), line).start();
  return [
    heading(
      "Corrections",
      `${count(feed.total, "correction")}. Exports honour them now, and training learns from them.`,
    ),
    feed.total
      ? feed.node
      : empty("No corrections yet", "Select a picture, then press A to accept, X to reject or R to rename."),
  ];
}
