// Calls to the server. Paths are relative, so that the page also works under a prefix.

import { announce } from "./changes.js";

const RETRY_SECONDS = 5;

/** On a server without auth, ?user_id=alice in the page's address picks the user. */
export const chosenUser = new URLSearchParams(location.search).get("user_id");

/** A template tag for paths. An id may hold any character. */
export const path = (parts, ...ids) => String.raw(parts, ...ids.map(encodeURIComponent));

/** Calls a route under /memory, and gives its JSON. */
export async function memory(method, route, { body, query } = {}) {
  const response = await send(method, memoryAddress(route, query), { body });
  return response.status === 204 ? null : response.json();
}

export function memoryAddress(route, query = {}) {
  const given = Object.entries({ ...query, user_id: chosenUser }).filter(([, value]) => value);
  return `memory${route}?${new URLSearchParams(given)}`;
}

/** The body is a file, or else is sent as JSON. An error has the `status`, and `retryAfter` in seconds. */
export async function send(method, address, { body, headers } = {}) {
  const token = sessionStorage.getItem("token");
  const isFile = body instanceof Blob;
  const response = await fetch(address, {
    method,
    cache: "no-store",
    body: isFile ? body : JSON.stringify(body),
    headers: {
      "Content-Type": isFile ? "application/octet-stream" : "application/json",
      ...(token && { Authorization: `Bearer ${token}` }),
      ...headers,
    },
  }).catch(unreachable);
  if (response.ok) return response;
  const { detail, message } = await response.json().catch(() => ({}));
  const reason = [detail, message].find((text) => typeof text === "string") ?? `The server answered ${response.status}.`;
  if (response.status === 401) announce("unauthorized");
  throw Object.assign(new Error(reason), { status: response.status, retryAfter: Number(response.headers.get("Retry-After")) });
}

/** Yields each server-sent event of a response. EventSource can neither POST nor send a token. */
export async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk; !(chunk = await reader.read().catch(unreachable)).done; ) {
    const blocks = (unread + chunk.value).split(/\r?\n\r?\n/);
    unread = blocks.pop();
    for (const block of blocks) {
      const lines = block.split(/\r?\n/);
      const field = (name) => lines.filter((line) => line.startsWith(name)).map((line) => line.slice(name.length).trim());
      const data = field("data:").join("\n");
      if (data) yield { id: field("id:")[0], name: field("event:")[0], data: JSON.parse(data) };
    }
  }
}

function unreachable() {
  throw Object.assign(new Error("The server cannot be reached."), { retryAfter: RETRY_SECONDS });
}
