// The address of a conversation, #/c/<id>, or of a message in it, #/c/<id>/<message id>.

import { path } from "./api.js";

export function addressOf(threadId, messageId) {
  if (!threadId) return "#/";
  return messageId ? path`#/c/${threadId}/${messageId}` : path`#/c/${threadId}`;
}

export function currentAddress() {
  try {
    const [, threadId, messageId] = location.hash.match(/^#\/c\/([^/]+)(?:\/([^/]+))?$/) ?? [];
    return { threadId: threadId && decodeURIComponent(threadId), messageId: messageId && decodeURIComponent(messageId) };
  } catch {
    return {}; // mistyped
  }
}

/** Also calls the listener when a link to the present address is followed, as to find a message again. */
export function onNavigation(listener) {
  addEventListener("hashchange", listener);
  addEventListener("click", (event) => {
    if (event.target.closest("a")?.getAttribute("href") === location.hash) listener();
  });
}

/** Changes the address without a step in the history, and tells no listener. */
export const rename = (threadId) => history.replaceState(null, "", addressOf(threadId));
