// The worker's API. Ids travel in queries and bodies: browsers rewrite `.` and `..` in a path.

import { ask } from "./dom.js";

const ATTEMPTS = 5;
let asking = null;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** One dialog serves all the requests that were refused together. */
async function askForToken(explanation) {
  asking ??= ask("Sign in", explanation, {
    type: "password",
    ariaLabel: "Token",
    placeholder: "Token",
    pattern: "\\s*[!-~]+\\s*",
  });
  const token = await asking;
  asking = null;
  if (token) sessionStorage.setItem("token", token);
  return Boolean(token);
}

async function request(path, options) {
  for (let attempt = 1; ; ) {
    const token = sessionStorage.getItem("token");
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch(path, { ...options, headers }).catch(() => {
      throw new Error("The worker cannot be reached.");
    });
    if (response.ok) return response;
    const { error } = await response.json().catch(() => ({ error: response.statusText }));
    if (response.status === 503 && attempt++ < ATTEMPTS) {
      await sleep(1000);
    } else if (token !== sessionStorage.getItem("token")) {
      continue; // Another request has got a new token meanwhile.
    } else if (response.status === 401 || (response.status === 403 && token)) {
      const unknown = token ? "That token is not known." : "Enter a read or correct token.";
      if (!(await askForToken(response.status === 401 ? unknown : error))) {
        throw new Error("This needs a token.", { cause: "token" });
      }
    } else {
      throw new Error(error);
    }
  }
}

function url(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `${path}?${new URLSearchParams(given)}`;
}

export const get = async (path, query, signal) =>
  (await request(url(path, query), { signal })).json();

export const post = async (path, body) =>
  (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

/** Saves a file only once all of it has arrived. */
export async function download(path, query, name) {
  const response = await request(url(path, query));
  const file = await response.blob().catch(() => {
    throw new Error("The export broke off, so nothing was saved. Try again.");
  });
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(file), download: name }).click();
  URL.revokeObjectURL(link.href);
}
