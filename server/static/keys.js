// The keys that work anywhere on the page. The side panes hold hundreds of controls, too many to tab through.

import { $ } from "./dom.js";
import { uncover } from "./panes.js";
import { goToSearch } from "./search.js";

const SHORTCUTS = {
  escape: () => uncover() || $("message").focus(),
  "ctrl+k": goToSearch,
  "ctrl+shift+o": () => $("new-chat").click(),
};

export function startKeys() {
  addEventListener("keydown", (event) => {
    const action = SHORTCUTS[nameOf(event)];
    if (!action || event.isComposing || document.querySelector("dialog")) return;
    event.preventDefault();
    action();
  });
}

function nameOf({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const held = [(ctrlKey || metaKey) && "ctrl", altKey && "alt", shiftKey && "shift"];
  return [...held, key].filter(Boolean).join("+").toLowerCase();
}
