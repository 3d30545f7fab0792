// The videos, with their tags.

import { get } from "./api.js";
import { clock, count, el } from "./dom.js";
import { Feed } from "./grid.js";
import { heading, nextStep, tile } from "./layout.js";
import { link, refine } from "./route.js";

export async function videosPage(lake, { matching }) {
  const kind = lake.has_tracks ? "tracks" : lake.has_masks ? "masks" : "tracklets";
  const render = ({ video_id, name, status, covers, covers: [cover] }) =>
    tile(
      link(kind, { video: video_id, order: "time" }),
      covers,
      name,
      undefined,
      cover && `${clock(cover.duration_s)} · ${cover.width} × ${cover.height}${status === "ok" ? "" : " · cut short"}`,
      cover?.tags.join(", "),
    );
  const feed = await new Feed("div.tiles", (page) => get("videos", { ...page, matching }), render).start();
  const filter = el("input", {
    type: "search",
    value: matching ?? "",
    placeholder: "Name or tag",
    ariaLabel: "Name or tag",
  });
  filter.onchange = () => refine({ matching: filter.value });
  return [heading("Videos", count(feed.total, "video"), filter), lake.videos ? feed.node : nextStep(lake)];
}
