// Signs in if the server asks for it, and starts the two panes.

import { memory } from "./api.js";
import { newThread, showThread, startChat } from "./chat.js";
import { $, reporting } from "./dom.js";
import { showLearned, startFacts } from "./facts.js";

async function start() {
  try {
    $("user").textContent = (await memory("GET", "")).user_id;
  } catch (error) {
    if (error.status !== 401) throw error;
    return askForToken(error);
  }
  $("sign-in").hidden = true;
  $("sign-out").hidden = !sessionStorage.getItem("token");
  await Promise.all([startChat(showLearned), startFacts({ forgot: showThread, erased: newThread })]);
  document.querySelector("main").hidden = false;
  $("log").scrollTop = $("log").scrollHeight;
  $("message").focus();
}

function askForToken(refusal) {
  const hadOne = sessionStorage.getItem("token");
  sessionStorage.clear();
  $("sign-in").hidden = false;
  $("token").focus();
  if (hadOne) throw refusal;
}

$("sign-in").onsubmit = reporting(() => {
  sessionStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
  return start();
});

$("sign-out").onclick = () => {
  sessionStorage.clear();
  location.reload();
};

const tabs = document.querySelectorAll("nav button");
for (const tab of tabs) {
  tab.onclick = () => {
    document.body.dataset.pane = tab.dataset.pane;
    tabs.forEach((other) => (other.ariaPressed = other === tab));
  };
}

reporting(start)();
