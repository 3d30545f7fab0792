// Two sources of pictures with one interface: the video's file, and the frames stored in the lake.

import { get } from "./api.js";
import { el } from "./dom.js";
import { frameUrl } from "./pictures.js";

const LOOK_AHEAD = 3; // stored frames

export class StoredFrames {
  stored = true;
  #time = 0;
  #playingSince = null;
  #images = new Map();
  #shown = null;

  constructor(videoId, reason) {
    Object.assign(this, { videoId, reason });
  }

  get time() {
    return this.#time + (this.#playingSince === null ? 0 : (performance.now() - this.#playingSince) / 1000);
  }

  seek(time) {
    this.#time = time;
    if (this.#playingSince !== null) this.#playingSince = performance.now();
  }

  play(playing) {
    this.#time = this.time;
    this.#playingSince = playing ? performance.now() : null;
  }

  /** The picture of a sample, or nothing while it loads. */
  picture(scene, sample) {
    const at = scene.frames.indexOf(sample);
    const load = ({ frame }) => [frame, this.#images.get(frame) ?? el("img", { src: frameUrl(this.videoId, frame) })];
    if (sample !== this.#shown) this.#images = new Map(scene.frames.slice(at, at + 1 + LOOK_AHEAD).map(load));
    this.#shown = sample;
    const image = this.#images.get(sample.frame);
    return image.complete && image.naturalWidth ? image : null;
  }

  close() {}
}

export class SourceFile {
  stored = false;

  constructor(video, firstFrameS) {
    Object.assign(this, { video, firstFrameS });
  }

  get time() {
    return this.video.ended ? Infinity : this.video.currentTime - this.firstFrameS;
  }

  seek(time) {
    this.video.currentTime = time + this.firstFrameS;
  }

  play(playing) {
    if (playing)
      this.video.play().catch(() => {}); // A pause that overtakes it rejects this promise.
    else this.video.pause();
  }

  picture() {
    return this.video.readyState >= HTMLMediaElement.HAVE_CURRENT_DATA && !this.video.seeking ? this.video : null;
  }

  close() {
    this.video.onerror = null;
    this.video.removeAttribute("src");
    this.video.load();
  }
}

/** The file if this browser can play it, else the stored frames. `onfail` gets those if the file breaks later. */
export async function openFootage(videoId, onfail) {
  const source = await get(`videos/${videoId}/source`);
  if (!source.present) return new StoredFrames(videoId, "Stored frames: the source file is gone or has changed.");
  const instead = new StoredFrames(videoId, "Stored frames: this browser cannot play the source file.");
  const video = el("video", { src: `api/videos/${videoId}/file`, muted: true, playsInline: true, preload: "auto" });
  await new Promise((resolve) => (video.onloadedmetadata = video.onerror = resolve));
  const file = new SourceFile(video, source.first_frame_s);
  video.onerror = () => onfail(instead);
  // A browser that knows the sound's codec but not the picture's reports no error, only no width.
  if (!video.error && video.videoWidth) return file;
  file.close();
  return instead;
}
