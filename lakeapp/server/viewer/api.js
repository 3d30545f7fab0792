// Requests to the server, which asks for its token once if it has one.

import { ask } from "./dom.js";

let signingIn = null;

/** A query string that leaves out what is not set. */
export function queryString(values) {
  const text = `${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""))}`;
  return text && `?${text}`;
}

/** The raw response to a request whose body, if it has one, is JSON text. */
export async function send(method, url, body) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  const response = await fetch(url, { method, headers, body }).catch(() => {
    throw new Error("The server does not answer. Is `lake serve` still running?");
  });
  if (response.status !== 401) return response;
  await (signingIn ??= signIn().finally(() => (signingIn = null)));
  return send(method, url, body);
}

async function signIn() {
  for (let title = "This lake needs its token"; ; title = "That is not the token") {
    const token = await ask(title, "Open", { type: "password", pattern: "[!-~]+" });
    if (token === null) throw new Error("This lake needs its token. Reload the page to give it.");
    const response = await fetch("api/session", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
    if (response.ok) return;
  }
}

export async function request(method, url, body) {
  const response = await send(method, url, body && JSON.stringify(body));
  const answer = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

export const get = (path, values = {}) => request("GET", `api/${path}${queryString(values)}`);
export const post = (path, body) => request("POST", `api/${path}`, body);
