// Editing a fact or a message in place. What is typed outlasts any redrawing, until it is saved or cancelled.

import { on } from "./changes.js";
import { button, handler, iconButton, submitOnEnter } from "./controls.js";
import { element, fill } from "./dom.js";

const unsaved = new Map();
on("erased", () => unsaved.clear());

/**
 * Shows `view(editButton)`, and a form in its place while the text is being edited.
 * `save(text)` says whether the editing is over. If it throws, the form stays.
 */
export function editable({ key, text, label, verb, view, save }) {
  const id = `edit-${key}`;
  const place = element("div", { id, className: "editable" });

  function draw(into) {
    return fill(into, unsaved.has(key) ? form() : view(editButton()));
  }

  /** A redrawing may have put another element in this one's place. That one has its own, newer, text. */
  function close() {
    unsaved.delete(key);
    const current = document.getElementById(id);
    current?.redraw().querySelector(".edit").focus({ preventScroll: true });
  }

  function editButton() {
    const edit = iconButton("edit", "Edit", () => {
      unsaved.set(key, text);
      const box = draw(place).querySelector("textarea");
      box.focus();
      box.setSelectionRange(text.length, text.length);
    });
    edit.classList.add("edit");
    return edit;
  }

  function form() {
    const box = element("textarea", { value: unsaved.get(key), ariaLabel: label, dir: "auto", rows: 1, required: true });
    box.oninput = () => unsaved.set(key, box.value);
    box.onkeydown = submitOnEnter;
    const submit = button(verb, async () => (await save(box.value.trim())) && close(), "primary");
    const onkeydown = (event) => {
      if (event.key !== "Escape") return;
      event.stopPropagation();
      close();
    };
    const actions = element("div", { className: "actions" }, button("Cancel", close, ""), submit);
    return element("form", { className: "editor", onkeydown, onsubmit: handler(() => submit.click()) }, box, actions);
  }

  place.redraw = () => draw(place);
  return draw(place);
}
