// Lists that load as they are scrolled, and the grid of cards with its selection.

import { clock, el, fill, number } from "./dom.js";
import { dot, thumbnail } from "./pictures.js";
import { complain, tell } from "./toast.js";

const PAGE = 60;
const LONG_PAGE = 500;
const MOST_SELECTED = 5000; // More cards than this make the page slow.
const VERDICTS = { accept: "accepted", reject: "rejected", rename: "renamed" };

/** Appends `render(item)` for the items of `fetchPage({offset, limit})`, a page whenever the end comes near. */
export class Feed {
  offset = 0;
  total = 0;
  #loading = null;

  constructor(selector, fetchPage, render) {
    Object.assign(this, { fetchPage, render, list: el(selector), end: el("div") });
    this.node = el("div", {}, this.list, this.end);
    const onsight = (entries) => entries.at(-1).isIntersecting && this.more().catch(complain);
    this.watcher = new IntersectionObserver(onsight, { root: document.getElementById("page"), rootMargin: "600px" });
  }

  async start() {
    await this.#load(PAGE);
    return this;
  }

  async more(limit = PAGE) {
    if (this.offset < this.total) await (this.#loading ??= this.#load(limit).finally(() => (this.#loading = null)));
  }

  async #load(limit) {
    const { total, items } = await this.fetchPage({ offset: this.offset, limit });
    this.offset += limit;
    this.total = total;
    this.list.append(...items.map(this.render).filter(Boolean));
    this.watcher.disconnect();
    this.watcher.observe(this.end);
  }
}

export class Grid {
  /** The grid on the page, which the keys and the player act on. */
  static current = null;
  cards = [];
  cursor = -1;
  anchor = -1;
  selected = new Set();
  #nodes = new Map();
  #seen = new Set();

  static async of(fetchPage) {
    const grid = new Grid();
    grid.feed = await new Feed("div.grid", fetchPage, (card) => grid.#add(card)).start();
    Object.assign(grid.feed.list, { role: "listbox", ariaMultiSelectable: "true", ariaLabel: "Pictures" });
    return Object.assign(grid, { node: grid.feed.node, total: grid.feed.total });
  }

  static ofCards(cards) {
    return Grid.of(({ offset, limit }) => ({ total: cards.length, items: cards.slice(offset, offset + limit) }));
  }

  get card() {
    return this.cards[this.cursor];
  }

  /** Corrected cards may leave the server's list and shift the rest, so the next page starts early. */
  allowForLeaving(leaving) {
    if (this.feed.offset < this.feed.total) this.feed.offset = Math.max(this.feed.offset - leaving, 0);
  }

  update(card, values) {
    if (!this.#nodes.has(card)) return;
    const recolour = values.label !== card.label;
    Object.assign(card, values);
    this.#fill(card, recolour ? null : this.#nodes.get(card).firstChild);
  }

  select(index, { extend = false, toggle = false } = {}) {
    if (!this.cards.length) return;
    this.cursor = Math.min(Math.max(index, 0), this.cards.length - 1);
    if (!extend || this.anchor < 0) this.anchor = this.cursor;
    if (!toggle) {
      const [first, last] = [this.anchor, this.cursor].sort((a, b) => a - b);
      this.selected = new Set(this.cards.slice(first, last + 1));
    } else if (this.selected.size === 1 || !this.selected.delete(this.card)) {
      this.selected.add(this.card);
    }
    this.#announce();
    this.#nodes.get(this.card).focus({ preventScroll: true });
    this.#nodes.get(this.card).scrollIntoView({ block: "nearest" });
  }

  move(across, down, extend) {
    const columns = getComputedStyle(this.feed.list).gridTemplateColumns.split(" ").length;
    this.select(this.cursor < 0 ? 0 : this.cursor + across + down * columns, { extend });
  }

  async selectAll() {
    this.selected.clear(); // No verdict may fall on a part of the list while the rest loads.
    const unloaded = () => this.feed.offset < this.feed.total;
    while (unloaded() && this.cards.length < MOST_SELECTED) await this.feed.more(LONG_PAGE);
    this.select(this.cursor);
    this.selected = new Set(this.cards);
    this.#announce();
    if (unloaded()) tell(`Selected only the first ${number(this.cards.length)}.`);
  }

  clear() {
    this.cursor = this.anchor = -1;
    this.selected.clear();
    this.#announce();
  }

  #announce() {
    for (const [card, node] of this.#nodes) node.ariaSelected = this.selected.has(card);
    dispatchEvent(new Event("lake-selection"));
  }

  #add(card) {
    const key = JSON.stringify([
      card.video_id,
      card.frame,
      card.start_s,
      card.box,
      card.tracklet_ids,
      card.old_label,
      card.caption,
    ]);
    if (this.#seen.has(key)) return null;
    this.#seen.add(key);
    const index = this.cards.push(card) - 1;
    const onclick = (event) => this.select(index, { extend: event.shiftKey, toggle: event.ctrlKey || event.metaKey });
    this.#nodes.set(card, el("div.card", { role: "option", tabIndex: index ? -1 : 0, onclick }));
    return this.#fill(card);
  }

  #fill(card, picture) {
    const node = this.#nodes.get(card);
    const place = `${card.video} · ${clock(card.start_s)}`;
    const name = card.label ?? (card.tracklet_ids ? "unnamed" : null);
    node.dataset.verdict = card.verdict ?? "";
    return fill(
      node,
      picture ?? thumbnail(card),
      card.verdict && el("span.badge", {}, VERDICTS[card.verdict]),
      name != null && el("div.title", {}, dot(card.label), el("b", {}, name), el("data", {}, card.score?.toFixed(2))),
      el("div.place", { title: place }, place),
      card.caption && el("div.place", { title: card.caption }, card.caption),
    );
  }
}
