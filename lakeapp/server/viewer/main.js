// Shows the page that the address names, and handles the keys.

import { get } from "./api.js";
import { el, fill } from "./dom.js";
import { Grid } from "./grid.js";
import { findSimilar, inspect, togglePlaying } from "./inspector.js";
import { empty, tally } from "./layout.js";
import { changesPage } from "./page-changes.js";
import { clustersPage } from "./page-clusters.js";
import { correctionsPage } from "./page-corrections.js";
import { labelLink, labelsPage } from "./page-labels.js";
import { searchPage } from "./page-search.js";
import { sqlPage } from "./page-sql.js";
import { cardsPage } from "./page-tracks.js";
import { videosPage } from "./page-videos.js";
import { dot } from "./pictures.js";
import { judge, settled, undo } from "./review.js";
import { link, route, scope } from "./route.js";
import { complain } from "./toast.js";

const SIDEBAR_LABELS = 200;
const PAGES = new Map([
  ["", { title: "Labels", make: labelsPage }],
  ["tracks", { title: "Tracks", make: cardsPage("tracks"), listed: (lake) => lake.has_tracks }],
  ["masks", { title: "Masks", make: cardsPage("masks"), listed: (lake) => lake.has_masks }],
  ["tracklets", { title: "Tracklets", make: cardsPage("tracklets"), listed: (lake) => !lake.has_tracks }],
  ["clusters", { title: "Clusters", make: clustersPage, listed: (lake) => lake.has_clusters }],
  ["changes", { title: "Changes", make: changesPage, listed: (lake) => !lake.predicted && lake.last_iteration > 0 }],
  ["videos", { title: "Videos", make: videosPage }],
  ["sql", { title: "SQL", make: sqlPage }],
  ["corrections", { title: "Corrections", make: correctionsPage }],
  ["search", { title: "Search", make: searchPage, listed: () => false }],
]);
const byId = (id) => document.getElementById(id);
const searchBox = byId("search").elements.text;
let visits = 0;

async function showSidebar() {
  const [lake, labels] = await Promise.all([
    get("lake", scope()),
    get("labels", { ...scope(), limit: SIDEBAR_LABELS }),
  ]);
  const { page, values } = route();
  const entry = (current, href, ...children) => el(current ? "a.current" : "a", { href }, children);
  fill(byId("lake-name"), lake.name);
  fill(
    byId("pages"),
    [...PAGES]
      .filter(([, { listed }]) => listed?.(lake) ?? true)
      .map(([name, { title }]) =>
        entry(
          name === page && values.label == null,
          link(name),
          el("span", {}, title),
          name === "corrections" && lake.corrections > 0 && tally(lake.corrections),
        ),
      ),
  );
  fill(
    byId("labels"),
    labels.items.map((row) =>
      entry(
        row.label === values.label,
        labelLink(row),
        dot(row.label),
        el("span", {}, row.label),
        tally(row.tracks || row.sightings),
      ),
    ),
  );
  fill(
    byId("known-labels"),
    labels.items.map(({ label }) => el("option", { value: label })),
  );
  return lake;
}

async function showPage() {
  const visit = ++visits;
  const { page, values } = route();
  const { title, make } = PAGES.get(page) ?? PAGES.get("");
  const main = byId("page");
  Grid.current = null;
  inspect();
  main.ariaBusy = "true";
  if (make.waiting) fill(main, el("p.empty", {}, make.waiting));
  let parts;
  try {
    await settled();
    parts = (await make(await showSidebar(), values)).flat();
  } catch (error) {
    parts = [empty("That did not work", error.message)];
  }
  if (visit !== visits) return;
  Grid.current = parts.find((part) => part instanceof Grid) ?? null;
  fill(
    main,
    parts.map((part) => (part instanceof Grid ? part.node : part)),
  ).scrollTo(0, 0);
  main.ariaBusy = "false";
  document.title = `${values.label ?? title} · lake`;
}

const move = (across, down) => (event) => Grid.current?.move(across, down, event.shiftKey);
const KEYS = {
  arrowleft: move(-1, 0),
  arrowright: move(1, 0),
  arrowup: move(0, -1),
  arrowdown: move(0, 1),
  a: () => judge("accept"),
  x: () => judge("reject"),
  r: () => judge("rename"),
  u: () => undo(),
  f: findSimilar,
  " ": togglePlaying,
  "/": () => searchBox.select(),
  "?": () => byId("keys").showModal(),
  escape: () => Grid.current?.clear(),
  "ctrl+a": () => Grid.current?.selectAll().catch(complain),
  "ctrl+z": () => undo(),
};

addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox], [type=range]), textarea, select");
  const theirs =
    event.target.matches(event.key === " " ? "button, input" : "[type=range]") && !/^[a-z]$/i.test(event.key);
  const action = KEYS[`${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.key.toLowerCase()}`];
  if (!action || typing || theirs || event.altKey || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  // A held key may run through the grid, but not through the verdicts.
  if (!event.repeat || event.key.startsWith("Arrow")) action(event);
});
byId("search").onsubmit = (event) => {
  event.preventDefault();
  if (searchBox.value.trim()) location.hash = link("search", { text: searchBox.value.trim() });
  searchBox.blur();
};
byId("show-keys").onclick = KEYS["?"];
addEventListener("lake-corrected", () => showSidebar().catch(complain));
addEventListener("hashchange", showPage);
showPage();
