// Plays one card's stretch of its video in a loop, with boxes, masks and subtitles.

import { get } from "./api.js";
import { clock, el, fill } from "./dom.js";
import { openFootage } from "./footage.js";
import { drawOverlay, samplesAround } from "./overlay.js";
import { colour, frameUrl } from "./pictures.js";
import { scope } from "./route.js";
import { complain } from "./toast.js";

const SCENE_S = 20; // Results are fetched in pieces this long, so an hour opens as fast as a clip.
const CONTEXT_S = 8; // A narrator often names a thing a little before or after it shows.
const LINGER_MS = 80; // A card that a held key only passes over opens no video.
const INSIDE_S = 0.01; // Seeking to a frame's very start may show the one before.
const shown = { boxes: true, masks: true, unnamed: false, sound: false };
let playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;

/** A cue's text, with the words that are tied to tracklets marked. Positions count code points, as Python does. */
function markedText(cue) {
  const letters = Array.from(cue.text);
  let at = 0;
  const parts = cue.words.map(({ start_char, end_char, keyword }) => {
    if (start_char < at) return null;
    const mark = el("mark", { title: keyword }, letters.slice(start_char, end_char).join(""));
    mark.style.background = colour(keyword);
    const before = letters.slice(at, start_char).join("");
    at = end_char;
    return [before, mark];
  });
  return [parts, letters.slice(at).join("")];
}

export class Player {
  #scenes = new Map();
  #footage = null;
  #drawn = {};
  #closed = false;

  constructor(card) {
    this.card = card;
    this.range = [card.start_s, card.end_s];
    this.canvas = el("canvas", { onclick: () => this.toggle() });
    this.canvas.style.setProperty("--aspect", card.width / card.height);
    this.canvas.style.backgroundImage = `url(${frameUrl(card.video_id, card.frame)})`; // Until the footage has loaded.
    this.subtitle = el("p.subtitle");
    this.button = el("button.play", { onclick: () => this.toggle() });
    this.slider = el("input", { type: "range", step: "any", ariaLabel: "Time" });
    this.slider.oninput = () => this.#footage?.seek(this.slider.valueAsNumber);
    this.time = el("span.time");
    this.note = el("p.note");
    this.transcript = el("div.transcript");
    const option = (text, checked, onchange) =>
      el("label", {}, el("input", { type: "checkbox", checked, onchange: (e) => onchange(e.target.checked) }), text);
    const layer = (text, name) => option(text, shown[name], (checked) => this.#show(name, checked));
    this.node = el(
      "div.player",
      {},
      el("div.screen", {}, this.canvas, this.subtitle),
      el("div.row.transport", {}, this.button, this.slider, this.time),
      el(
        "div.row.options",
        {},
        layer("Boxes", "boxes"),
        layer("Masks", "masks"),
        layer("Unnamed", "unnamed"),
        layer("Sound", "sound"),
        option("Whole video", false, (whole) => this.#cover(whole ? [0, card.duration_s] : [card.start_s, card.end_s])),
      ),
      this.note,
    );
    this.#cover(this.range);
    this.#play();
    setTimeout(() => this.#closed || this.#open(), LINGER_MS);
  }

  #open() {
    const use = (footage) => this.#use(footage);
    openFootage(this.card.video_id, use).then(use, complain);
    this.#tick();
  }

  toggle() {
    playing = !playing;
    this.#play();
  }

  /** Fetch the results again, after a correction. */
  refresh() {
    this.#scenes.clear();
  }

  close() {
    this.#closed = true;
    this.#footage?.close();
  }

  #use(footage) {
    if (this.#closed) return footage.close();
    this.#footage?.close();
    this.#footage = footage;
    this.node.dataset.footage = footage.stored ? "stored" : "source";
    fill(this.note, footage.reason);
    footage.seek((playing ? this.range[0] : this.card.time_s) + INSIDE_S);
    this.#show("sound", shown.sound);
    this.#play();
  }

  #play() {
    this.button.ariaLabel = playing ? "Pause" : "Play";
    this.#footage?.play(playing);
  }

  #show(name, checked) {
    shown[name] = checked;
    if (this.#footage?.video) this.#footage.video.muted = !shown.sound;
    this.#drawn = {};
  }

  #cover([start, end]) {
    this.range = [start, end];
    Object.assign(this.slider, { min: start, max: end });
  }

  #scene(time) {
    const index = Math.floor(Math.max(time, 0) / SCENE_S);
    if (!this.#scenes.has(index)) {
      const slot = {};
      this.#scenes.set(index, slot);
      const span = { start_s: index * SCENE_S, end_s: (index + 1) * SCENE_S, ...scope() };
      get(`videos/${this.card.video_id}/scene`, span).then((scene) => (slot.scene = scene), complain);
    }
    return this.#scenes.get(index).scene;
  }

  #tick() {
    if (this.#closed) return;
    requestAnimationFrame(() => this.#tick());
    const [start, end] = this.range;
    if (!this.#footage) return void this.#scene(start);
    if (playing && this.#footage.time >= end) {
      this.#footage.seek(start + INSIDE_S);
      this.#play();
    }
    const time = Math.min(this.#footage.time, this.card.duration_s);
    this.#scene(Math.min(time + 3, end));
    const scene = this.#scene(time);
    this.slider.value = time;
    this.time.textContent = `${clock(Math.max(time, 0))} / ${clock(end)}`;
    if (scene?.frames.length) this.#draw(scene, time);
  }

  #draw(scene, time) {
    const samples = samplesAround(scene, time);
    if (this.#footage.stored) samples.share = 0;
    const cues = scene.cues.filter((cue) => cue.start_s <= time && time < cue.end_s);
    const said = cues.map((cue) => cue.cue_id).join();
    if (scene !== this.#drawn.scene || said !== this.#drawn.said) this.#write(scene, cues);
    const width = Math.round(this.canvas.clientWidth * devicePixelRatio);
    const state = `${width} ${this.#footage.stored ? samples.near.frame : time}`;
    const stale = scene !== this.#drawn.scene ? null : this.#drawn.state;
    this.#drawn = { scene, said, state: stale };
    const picture = this.#footage.picture(scene, samples.near);
    if (!picture || !width || state === stale) return;
    this.#drawn.state = state;
    const scale = width / this.card.width;
    Object.assign(this.canvas, { width, height: Math.round(this.card.height * scale) });
    const pen = this.canvas.getContext("2d");
    pen.scale(scale, scale);
    pen.drawImage(picture, 0, 0, this.card.width, this.card.height);
    drawOverlay(pen, devicePixelRatio / scale, scene, samples, this.card, shown);
    this.canvas.dataset.frame = samples.near.frame;
  }

  /** The subtitle, and under the player the lines said around this stretch or tied to this track. */
  #write(scene, current) {
    fill(
      this.subtitle,
      current.map((cue) => el("span", {}, markedText(cue))),
    );
    const tied = (cue) =>
      cue.words.some((word) => word.tracklet_ids.some((id) => this.card.tracklet_ids?.includes(id)));
    const near = (cue) => cue.end_s > this.range[0] - CONTEXT_S && cue.start_s < this.range[1] + CONTEXT_S;
    const lines = scene.cues.filter((cue) => tied(cue) || near(cue));
    const line = (cue) =>
      el(
        current.includes(cue) ? "button.current" : "button",
        { onclick: () => this.#jump(cue) },
        el("time", {}, clock(cue.start_s)),
        el("span", { dir: "auto" }, markedText(cue)),
      );
    fill(this.transcript, lines.length > 0 && el("h3", {}, "Narration"), lines.map(line));
  }

  #jump({ start_s, end_s }) {
    this.#cover([Math.min(this.range[0], start_s), Math.min(Math.max(this.range[1], end_s), this.card.duration_s)]);
    this.#footage.seek(start_s + INSIDE_S);
  }
}
