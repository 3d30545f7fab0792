// What the player draws over the picture. Boxes and masks exist on sampled frames only, so they glide in between.

import { colour, maskShape, outlined } from "./pictures.js";

/** The sample nearest to a time in its shot, the one on its other side, and how far the time is towards that one. */
export function samplesAround(scene, time) {
  const shot = scene.frames.findLast((frame) => frame.shot_start_s <= time)?.shot_start_s;
  const frames = scene.frames.filter((frame) => frame.shot_start_s === shot);
  const [near = scene.frames[0], far] = [frames.findLast((f) => f.time_s <= time), frames.find((f) => f.time_s > time)]
    .filter(Boolean)
    .sort((a, b) => Math.abs(a.time_s - time) - Math.abs(b.time_s - time));
  return { near, far, share: far ? (time - near.time_s) / (far.time_s - near.time_s) : 0 };
}

const blend = (from, to, share) => (to ? from.map((value, side) => value + (to[side] - value) * share) : from);
const distance = (a, b) => Math.hypot(...a.map((value, side) => value - b[side]));

/** Draw in the video's pixels. `unit` is the size there of one pixel of the screen. */
export function drawOverlay(pen, unit, scene, { near, far, share }, card, shown) {
  const on = (rows, sample) => rows.filter((row) => row.frame === sample?.frame);
  const boxes = on(scene.boxes, near).filter((row) => {
    const chosen = card.tracklet_ids?.includes(row.tracklet_id);
    return shown.boxes && (chosen || (row.verdict !== "reject" && (row.label != null || shown.unnamed)));
  });
  for (const mask of shown.masks ? on(scene.masks, near) : []) {
    if (mask.verdict === "reject" && !(card.kind === "sighting" && card.old_label === mask.old_label)) continue;
    const [next] = on(scene.masks, far)
      .filter((other) => other.label === mask.label && other.track_id === mask.track_id)
      .sort((a, b) => distance(a.box, mask.box) - distance(b.box, mask.box));
    const moved = blend(mask.box, next?.box, share);
    const [dx, dy] = [0, 1].map((axis) => (moved[axis] + moved[axis + 2] - mask.box[axis] - mask.box[axis + 2]) / 2);
    pen.drawImage(layerOf(mask, card), dx, dy, card.width, card.height);
    if (!boxes.some((row) => row.label === mask.label)) drawName(pen, unit, moved, mask);
  }
  for (const row of boxes) {
    const next = on(scene.boxes, far).find((other) => other.tracklet_id === row.tracklet_id);
    const box = blend(row.box, next?.box, share);
    pen.strokeStyle = colour(row.label);
    pen.lineWidth = unit * (card.tracklet_ids?.includes(row.tracklet_id) ? 3 : 1.25);
    pen.setLineDash(row.verdict === "reject" ? [6 * unit, 5 * unit] : []);
    pen.strokeRect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
    if (row.label != null) drawName(pen, unit, box, row);
  }
}

// A layer is as large as a picture, so only the last few are kept.
const layers = new Map();
const KEPT_LAYERS = 16;

function layerOf(mask, { width, height }) {
  if (!layers.has(mask)) {
    const shape = maskShape(mask.rle, width, height, colour(mask.label));
    layers.set(mask, outlined(shape, Math.ceil(shape.width / 400), 0.28));
  }
  if (layers.size > KEPT_LAYERS) layers.delete(layers.keys().next().value);
  return layers.get(mask);
}

function drawName(pen, unit, [x, y], { label, score, verdict }) {
  const detail = verdict ? (verdict === "reject" ? "rejected" : "✓") : (score?.toFixed(2) ?? "");
  const text = `${label} ${detail}`;
  pen.font = `600 ${12 * unit}px ${getComputedStyle(document.body).fontFamily}`;
  const top = Math.max(y - 19 * unit, 0);
  pen.fillStyle = colour(label);
  pen.fillRect(x - unit, top, pen.measureText(text).width + 12 * unit, 19 * unit);
  pen.fillStyle = "#0b1120";
  pen.fillText(text, x + 5 * unit, top + 14 * unit);
}
