// The tools that the model may use, with a switch for each.

import { on } from "./changes.js";
import { choose, handler } from "./controls.js";
import { $, element, note } from "./dom.js";
import { toolsOff } from "./kept.js";
import { session } from "./session.js";

export function startTools() {
  $("open-tools").hidden = !session.tools.length;
  $("open-tools").onclick = handler(() =>
    choose("Tools", [note("A change holds from your next message on."), session.tools.map(switchFor)], {}, "Done"),
  );
  addEventListener("storage", drawCount);
  on("erased", drawCount);
  drawCount();
}

/** Undefined if none is switched off. */
export function allowedTools() {
  const names = session.tools.map((tool) => tool.name).filter((name) => !toolsOff.get(name));
  return names.length < session.tools.length ? names : undefined;
}

function drawCount() {
  const allowed = allowedTools();
  $("tools-count").textContent = allowed ? `Tools: ${allowed.length} of ${session.tools.length}` : "Tools";
}

function switchFor({ name, description, asks_first: asksFirst }) {
  const toggle = element("input", { type: "checkbox", role: "switch", ariaLabel: name, checked: !toolsOff.get(name) });
  toggle.onchange = () => {
    toolsOff.set(name, !toggle.checked);
    drawCount();
  };
  const badge = asksFirst && element("span", { className: "badge" }, "Asks first");
  const about = element("span", {}, element("code", {}, name), " ", badge, note(description.split("\n")[0]));
  return element("label", { className: "tool" }, about, toggle);
}
