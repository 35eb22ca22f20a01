// The one place where the page tells the user that something went wrong, is under way or is done.

import { $ } from "./dom.js";

const NEWS_MS = 8_000;
let timer;

export const complain = (problem) => show(problem, "");

export function tell(news) {
  show("", news);
  timer = setTimeout(dismiss, NEWS_MS);
}

/** Says what is going on for as long as the work takes, and gives its result. */
export function whileTelling(news, work) {
  show("", news);
  return work.finally(() => $("news").textContent === news && dismiss());
}

export const dismiss = () => show("", "");

function show(problem, news) {
  clearTimeout(timer);
  $("notice").hidden = !problem && !news;
  $("problem").textContent = problem;
  $("news").textContent = news;
}

$("dismiss").onclick = dismiss;

/**
 * Wraps the reading of something from the server. Of several reads at once, only the newest is shown.
 * One that fails is reported, and is made again if the error says when that may help.
 */
export function reading(read, show, onFailure = () => {}) {
  let newest = 0;
  return async function again(...args) {
    const mine = ++newest;
    try {
      const result = await read(...args);
      if (mine === newest) show(result);
    } catch (error) {
      if (mine !== newest) return;
      complain(error.message);
      onFailure(...args);
      if (error.retryAfter) setTimeout(() => mine === newest && (dismiss(), again(...args)), error.retryAfter * 1000);
    }
  };
}
