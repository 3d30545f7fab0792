// The address after "#" holds the page and its filters, so that Back works and any view can be linked to.

import { queryString } from "./api.js";

export function route() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { page, values: Object.fromEntries(new URLSearchParams(query)) };
}

/** Which results are shown. It carries over from page to page. */
export function scope() {
  const { iteration, predicted } = route().values;
  return { iteration, predicted };
}

export const link = (page, values = {}) => `#/${page}${queryString({ ...scope(), ...values })}`;

/** Stay on the page, with some filters changed. */
export function refine(values) {
  location.hash = link(route().page, { ...route().values, ...values });
}

export const reload = () => dispatchEvent(new Event("hashchange"));
