// One line at the foot of the window that says what just happened.

import { el, fill } from "./dom.js";

const SHOWN_MS = 8000;
const node = document.getElementById("toast");
let timer;

export function tell(text, action = null, failed = false) {
  fill(node, el("span", {}, text), action);
  node.hidden = false;
  node.classList.toggle("failed", failed);
  clearTimeout(timer);
  timer = setTimeout(() => (node.hidden = true), SHOWN_MS);
}

export const complain = (error) => tell(error.message, null, true);
