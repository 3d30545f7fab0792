// The panel beside the grid: the player for the card under the cursor, and what can be done with the selection.

import { count, el, fill } from "./dom.js";
import { Grid } from "./grid.js";
import { dot } from "./pictures.js";
import { Player } from "./player.js";
import { correctable, judge } from "./review.js";
import { link } from "./route.js";

const panel = document.getElementById("inspector");
const heading = el("header");
const details = el("div.details");
let player = null;

export const togglePlaying = () => player?.toggle();

export function findSimilar() {
  const tracklet = Grid.current?.card?.tracklet_id;
  if (tracklet != null) location.hash = link("search", { tracklet });
}

export function inspect() {
  const card = Grid.current?.card;
  panel.hidden = !card;
  if (card !== player?.card) {
    player?.close();
    player = card ? new Player(card) : null;
    fill(panel, player && [heading, player.node, details, player.transcript]);
  }
  if (card) describe(card, Grid.current.selected.size);
}

function describe(card, selected) {
  const action = (selector, text, key, onclick) => el(selector, { onclick }, text, " ", el("kbd", {}, key));
  const name = card.label ?? (card.tracklet_ids ? "unnamed" : card.video);
  fill(
    heading,
    el("h2", {}, correctable(card) && dot(card.label), el("span", {}, name)),
    selected > 1 && el("span.chip", {}, `${selected} selected`),
    el("button.quiet", { ariaLabel: "Close", onclick: () => Grid.current.clear() }, "✕"),
  );
  const facts = [
    ["Video", el("a", { href: link("tracks", { video: card.video_id }) }, card.video)],
    correctable(card) && ["Frames", `${card.start_frame} to ${card.end_frame}`],
    card.tracklet_ids && ["Track", `${card.track_id} (${count(card.tracklet_ids.length, "tracklet")})`],
    card.old_label != null && card.old_label !== card.label && ["Learned as", card.old_label],
    card.tags.length > 0 && ["Tags", card.tags.map((tag) => el("span.chip", {}, tag))],
  ];
  fill(
    details,
    correctable(card) &&
      el(
        "div.row.actions",
        {},
        action("button.accept", "Accept", "A", () => judge("accept")),
        action("button.reject", "Reject", "X", () => judge("reject")),
        action("button", "Rename", "R", () => judge("rename")),
        card.tracklet_id != null && action("button", "Find similar", "F", findSimilar),
      ),
    el(
      "dl",
      {},
      facts.filter(Boolean).map(([term, value]) => [el("dt", {}, term), el("dd", {}, value)]),
    ),
  );
}

addEventListener("lake-selection", inspect);
addEventListener("lake-corrected", () => {
  player?.refresh();
  inspect();
});
