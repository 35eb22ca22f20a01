// The box that a message is written in, with a draft for each conversation.

import { on } from "./changes.js";
import { handler, submitOnEnter } from "./controls.js";
import { $ } from "./dom.js";
import { drafts } from "./kept.js";

/** Stop takes the place of Send, so the second half of a double click or tap would land on it. */
const STOP_AFTER_MS = 700;

let draftKey;

export function startComposer({ send, stop }) {
  $("message").oninput = keepDraft;
  $("message").onkeydown = submitOnEnter;
  $("stop").onclick = handler(stop);
  $("composer").onsubmit = handler(() => {
    const text = $("message").value.trim();
    if (!text || $("send").hidden) return;
    write("");
    $("message").focus();
    return send(text);
  });
  on("given-back", (given) => {
    const isOpen = given.draftKey === draftKey;
    const typedSince = isOpen ? $("message").value : drafts.get(given.draftKey)?.text;
    const text = typedSince ? `${given.text}\n\n${typedSince}` : given.text;
    if (isOpen) write(text);
    else drafts.set(given.draftKey, { text });
  });
  on("erased", () => write(""));
}

export function drawComposer(conversation) {
  if (draftKey !== conversation.draftKey) {
    draftKey = conversation.draftKey;
    $("message").value = drafts.get(draftKey)?.text ?? "";
  }
  const isReadOnly = conversation.transcript?.can_go_on === false;
  $("composer").hidden = isReadOnly;
  $("read-only").hidden = !isReadOnly;
  if ($("send").hidden !== conversation.isBusy) swapButtons(conversation.isBusy);
}

function swapButtons(isBusy) {
  if (document.activeElement === $("stop")) $("message").focus();
  $("send").hidden = isBusy;
  $("stop").hidden = !isBusy;
  $("stop").disabled = true;
  setTimeout(() => ($("stop").disabled = false), STOP_AFTER_MS);
}

function write(text) {
  $("message").value = text;
  keepDraft();
}

function keepDraft() {
  const text = $("message").value;
  drafts.set(draftKey, text && { text });
}
