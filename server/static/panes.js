// The two side panes. Where there is room they stand beside the chat; otherwise they open over it, one at a time.

import { onNavigation } from "./address.js";
import { $ } from "./dom.js";

const HAS_ROOM = { list: matchMedia("(min-width: 70rem)"), memory: matchMedia("(min-width: 52rem)") };
const PANES = Object.keys(HAS_ROOM);

export function startPanes() {
  for (const pane of PANES) {
    const fit = () => setOpen(pane, HAS_ROOM[pane].matches);
    HAS_ROOM[pane].onchange = fit;
    fit();
    $(`toggle-${pane}`).onclick = () => ($(pane).hidden ? openPane(pane) : setOpen(pane, false));
    $(`close-${pane}`).onclick = () => close(pane);
  }
  $("shade").onclick = uncover;
  onNavigation(uncover);
}

export function openPane(pane) {
  uncover();
  setOpen(pane, true);
  $(pane).querySelector("a, [tabindex]").focus();
}

const covering = () => PANES.find((pane) => !$(pane).hidden && !HAS_ROOM[pane].matches);

/** Says whether a pane was in the way. */
export function uncover() {
  const pane = covering();
  if (pane) close(pane);
  return Boolean(pane);
}

function close(pane) {
  setOpen(pane, false);
  $(`toggle-${pane}`).focus();
}

function setOpen(pane, isOpen) {
  $(pane).hidden = !isOpen;
  $(`toggle-${pane}`).ariaExpanded = isOpen;
  $("shade").hidden = !covering();
  for (const part of ["chat", ...PANES]) $(part).inert = Boolean(covering()) && part !== covering();
}
