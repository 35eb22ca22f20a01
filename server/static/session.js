// Signing in and out. Every way out blanks the page and loads it afresh, so nothing of a user stays in it.

import { chosenUser, memory } from "./api.js";
import { announce, joinOtherTabs, on } from "./changes.js";
import { button } from "./controls.js";
import { $, blankPage, fill } from "./dom.js";
import { dropKept, keepFor } from "./kept.js";

const SERVERS_LEEWAY_MS = 31_000;
const SHORTEST_WAIT_MS = 10_000;
const LONGEST_WAIT_MS = 2 ** 31 - 1;

/** What the server says of the user and of itself: `user_id`, `spaces`, `tools` and `learns_in_background`. */
export const session = {};

/** Resolves once the server has let the user in. */
export async function signIn() {
  // The back/forward cache would bring the page back as it was, whoever has signed in since.
  addEventListener("pagehide", blankPage);
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  while (!session.user_id) {
    try {
      Object.assign(session, await memory("GET", "/page"));
    } catch (refusal) {
      await (refusal.status === 401 ? askForToken(refusal) : offerWaysOut(refusal));
    }
  }
  $("door").remove();
  $("user").textContent = session.user_id;
  $("sign-out").hidden = !token();
  $("sign-out").onclick = signOut;
  keepFor(session.user_id);
  joinOtherTabs(session.user_id);
  on("signed-out", leave);
  on("unauthorized", expire);
  checkAgainAtExpiry();
}

const token = () => sessionStorage.getItem("token");

function askForToken(refusal) {
  showDoor(token() ? refusal.message : sessionStorage.getItem("why-signed-out"), []);
  sessionStorage.removeItem("token");
  sessionStorage.removeItem("why-signed-out");
  $("sign-in").hidden = false;
  $("token").focus();
  return new Promise((resolve) => {
    $("sign-in").onsubmit = (event) => {
      event.preventDefault();
      const pasted = withoutWrapping($("token").value);
      if (!/^[ -~]+$/.test(pasted)) return showDoor("That has characters that no key has. Copy it again.", []);
      sessionStorage.setItem("token", pasted);
      $("token").value = "";
      resolve();
    };
  });
}

/** A key that is copied from a document or a chat comes with quotes, spaces or invisible marks around it. */
function withoutWrapping(pasted) {
  return pasted.replace(/^[\s\p{Cf}\p{Quotation_Mark}`]+|[\s\p{Cf}\p{Quotation_Mark}`]+$/gu, "").replace(/^Bearer\s+/i, "");
}

function offerWaysOut(refusal) {
  $("sign-in").hidden = true;
  return new Promise((tryAgain) => {
    const isForSomeoneElse = chosenUser && [403, 422].includes(refusal.status);
    showDoor(refusal.message, [
      isForSomeoneElse
        ? button("Open my own memory", () => location.replace(location.pathname), "primary")
        : button("Try again", tryAgain, "primary"),
      token() && button("Sign out", signOut, ""),
    ]);
    $("ways-out").firstChild.focus();
    if (refusal.retryAfter) setTimeout(tryAgain, refusal.retryAfter * 1000);
  });
}

function showDoor(problem, ways) {
  $("door").hidden = false;
  $("door-problem").textContent = problem;
  fill($("ways-out"), ways);
}

function signOut() {
  announce("signed-out");
  leave();
}

function leave() {
  sessionStorage.removeItem("token");
  dropKept();
  history.replaceState(null, "", location.pathname);
  reload();
}

/** Drafts stay, for the same user to find when they sign in again. */
function expire() {
  sessionStorage.removeItem("token");
  sessionStorage.setItem("why-signed-out", "Your sign-in has expired. Sign in again.");
  reload();
}

function reload() {
  blankPage();
  location.reload();
}

/** So that a page left open does not go on showing facts. The server's answer decides, as this clock may be wrong. */
function checkAgainAtExpiry() {
  let claims;
  try {
    claims = JSON.parse(atob(token().split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
  } catch {
    return; // there is no token, or it is an API key
  }
  const wait = Math.max(claims.exp * 1000 + SERVERS_LEEWAY_MS - Date.now(), SHORTEST_WAIT_MS);
  setTimeout(() => memory("GET", "").then(checkAgainAtExpiry, checkAgainAtExpiry), Math.min(wait, LONGEST_WAIT_MS));
}
