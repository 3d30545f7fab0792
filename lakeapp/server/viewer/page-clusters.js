// Groups of tracklets that look alike. Naming one names them all.

import { get } from "./api.js";
import { choice, count, el } from "./dom.js";
import { Feed, Grid } from "./grid.js";
import { empty, heading, scopeChoices, tile } from "./layout.js";
import { judgeCluster } from "./review.js";
import { link, refine, scope } from "./route.js";

const title = (cluster) => cluster.label ?? (cluster.category_id ? `Cluster ${cluster.category_id}` : "Background");
const size = (cluster) => `${count(cluster.tracklets, "tracklet")} in ${count(cluster.videos, "video")}`;
const words = (cluster) => cluster.words.length > 0 && `Heard with it: ${cluster.words.join(", ")}`;

export async function clustersPage(lake, { cluster, named = "false" }) {
  if (cluster != null) return clusterPage(cluster);
  const render = (row) =>
    tile(link("clusters", { cluster: row.category_id }), row.covers, title(row), row.label, size(row), words(row));
  const feed = await new Feed("div.tiles", (page) => get("clusters", { ...scope(), ...page, named }), render).start();
  const which = choice(
    "Show",
    [
      [false, "unnamed"],
      [true, "named"],
    ],
    named,
    (value) => refine({ named: value }),
  );
  const summary = count(feed.total, named === "true" ? "named cluster" : "unnamed cluster");
  return [
    heading("Clusters", `${summary}. Open one to name all its tracklets at once.`, scopeChoices(lake), which),
    feed.total ? feed.node : empty("No such clusters", "Try the other choice under Show."),
  ];
}

async function clusterPage(id) {
  const [
    grid,
    {
      items: [cluster],
    },
  ] = await Promise.all([
    Grid.of((page) => get("tracklets", { ...scope(), ...page, cluster: id })),
    get("clusters", { ...scope(), cluster: id }),
  ]);
  if (!cluster) return [empty("No such cluster", "Each training run makes its own clusters.")];
  return [
    heading(
      title(cluster),
      [size(cluster), words(cluster)].filter(Boolean).join(". "),
      el("button.primary", { onclick: () => judgeCluster("rename", cluster) }, "Name all"),
      el("button.reject", { onclick: () => judgeCluster("reject", cluster) }, "Reject all"),
    ),
    grid,
  ];
}
