// The grid of tracks, and of masks.

import { get } from "./api.js";
import { choice, count, el } from "./dom.js";
import { Grid } from "./grid.js";
import { empty, heading, nextStep, scopeChoices } from "./layout.js";
import { link, refine, scope } from "./route.js";
import { complain } from "./toast.js";

const SCORES = [["", "any"], ...[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9].map((score) => [score, `≥ ${score}`])];
const STATUSES = [
  ["", "all"],
  ["unjudged", "to review"],
  ["accepted", "accepted"],
  ["rejected", "rejected"],
];
const ORDERS = [
  ["best", "best first"],
  ["worst", "worst first"],
  ["time", "by time"],
];
const NOUNS = { tracks: "track", masks: "sighting", tracklets: "tracklet" };
const TITLES = { tracks: "Tracks", masks: "Masks", tracklets: "Tracklets" };

export const cardsPage =
  (kind) =>
  async (lake, { label, video, min_score, status, order }) => {
    const filters = { ...scope(), label, video, min_score, status, order };
    // One video's page starts with a card that plays all of it, even if nothing was found there.
    const videos = video ? (await get("videos", { video })).items : [];
    const whole = videos.flatMap(({ covers }) => covers).map((card) => ({ ...card, caption: "Play the whole video" }));
    const grid = await Grid.of(async (page) => {
      const { total, items } = await get(kind, { ...filters, ...page });
      return { total, items: page.offset ? items : [...whole, ...items] };
    });
    const kinds = [lake.has_tracks && "tracks", lake.has_masks && "masks", label == null && "tracklets"].filter(
      Boolean,
    );
    const tab = (other) =>
      el(other === kind ? "a.current" : "a", { href: link(other, { label, video }) }, TITLES[other]);
    const filter = (title, options, name) =>
      choice(title, options, filters[name], (value) => refine({ [name]: value }));
    const summary = count(grid.total, NOUNS[kind]);
    const nothing = lake.trained ? empty("Nothing here", "No result passes these filters.") : nextStep(lake);
    return [
      heading(
        label ?? videos[0]?.name ?? TITLES[kind],
        summary,
        kinds.length > 1 && el("nav.tabs", {}, kinds.map(tab)),
        kind !== "masks" && scopeChoices(lake),
        kind !== "tracklets" && filter("Score", SCORES, "min_score"),
        filter("Show", STATUSES, "status"),
        filter("Order", ORDERS, "order"),
        label != null && el("button", { onclick: () => grid.selectAll().catch(complain) }, "Select all"),
      ),
      grid.cards.length ? grid : nothing,
    ];
  };
