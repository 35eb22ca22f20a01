// All that the page keeps in the browser, besides the token. It is one user's, and goes when they sign out or erase.

import { on } from "./changes.js";
import { wordsIn } from "./wording.js";

let user;

class Kept {
  #storage;
  #name;

  constructor(storage, name) {
    this.#storage = storage;
    this.#name = `threadkeep:${name}`;
  }

  get(key) {
    return this.#entries().get(key);
  }

  /** An empty value removes the key. */
  set(key, value) {
    const entries = this.#entries();
    if (value) entries.set(key, value);
    else entries.delete(key);
    this.#write([...entries]);
  }

  dropIf(isUnwanted) {
    this.#write([...this.#entries()].filter(([key, value]) => !isUnwanted(key, value)));
  }

  #entries() {
    const stored = JSON.parse(this.#storage.getItem(this.#name));
    return new Map(user && stored?.user === user ? stored.entries : []);
  }

  #write(entries) {
    this.#storage.removeItem(this.#name);
    try {
      if (user && entries.length) this.#storage.setItem(this.#name, JSON.stringify({ user, entries }));
    } catch {
      // The storage is full. The text is still in its box, and only a reload would lose it.
    }
  }
}

/** By conversation, `{text}`: what is in the box. */
export const drafts = new Kept(sessionStorage, "drafts");
/** By conversation, `{id, text}`: a message that was sent, until the server is seen to have it. */
export const unconfirmed = new Kept(sessionStorage, "unconfirmed");
/** By name, the tools that are switched off. A new tab must not switch them on again. */
export const toolsOff = new Kept(localStorage, "tools-off");

export function keepFor(userId) {
  user = userId;
  for (const texts of [drafts, unconfirmed]) {
    texts.dropIf(() => false); // written back, it holds nothing of an earlier user's
    on("removed", (removed) => texts.dropIf((threadId, { text }) => threadId === removed.threadId || mayRepeat(text, removed)));
  }
  on("erased", dropKept);
}

export function dropKept() {
  for (const kept of [drafts, unconfirmed, toolsOff]) kept.dropIf(() => true);
}

/** Whether a text has any word of what was removed. If those words are not known, it may. */
export function mayRepeat(text, { texts }) {
  if (!texts) return true;
  const gone = new Set(texts.flatMap(wordsIn));
  return wordsIn(text).some((word) => gone.has(word));
}
