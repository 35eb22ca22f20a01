// Buttons and dialogs.

import { element, fill, icon } from "./dom.js";
import { complain, dismiss } from "./notice.js";

const COPIED_MS = 1_500;

/** An event handler whose failure is shown to the user. The second click of a double click does nothing. */
export function handler(action) {
  return async (event) => {
    event.preventDefault();
    if (event.detail > 1) return;
    dismiss();
    try {
      await action(event);
    } catch (error) {
      complain(error.message);
    }
  };
}

/** It does nothing while its last action is under way. Disabling it would take the keyboard's focus away. */
export function button(label, action, className = "quiet") {
  const made = element("button", { type: "button", className }, label);
  made.onclick = handler(async () => {
    if (made.ariaDisabled) return;
    made.ariaDisabled = true;
    try {
      await action(made);
    } finally {
      made.ariaDisabled = null;
    }
  });
  return made;
}

export function iconButton(name, label, action) {
  return Object.assign(button(icon(name), action, "icon"), { ariaLabel: label, title: label });
}

export function copyButton(label, text) {
  return iconButton("copy", label, async (pressed) => {
    if (!navigator.clipboard) throw new Error("The browser lets a page copy only over HTTPS or on localhost.");
    await navigator.clipboard.writeText(text);
    fill(pressed, icon("check"));
    setTimeout(() => fill(pressed, icon("copy")), COPIED_MS);
  });
}

/** `choices` has each button's class by its label. Gives the label that was chosen, or "" for none. */
export async function choose(question, content, choices, wayOut = "Cancel") {
  const choice = (label, className, answer) => button(label, () => dialog.close(answer), className);
  const dialog = element(
    "dialog",
    { ariaLabel: question },
    element("h2", {}, question),
    element("div", { className: "content" }, content),
    element(
      "div",
      { className: "actions" },
      Object.assign(choice(wayOut, "", ""), { autofocus: true }),
      Object.entries(choices).map(([label, className]) => choice(label, className, label)),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  dialog.remove(); // it may quote what is about to be forgotten
  return dialog.returnValue;
}

export const confirmed = (question, content, verb) => choose(question, content, { [verb]: "danger" });

/** Enter submits, and Shift+Enter starts a line. A touch keyboard has no Shift+Enter, so there Enter starts a line. */
export function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}
