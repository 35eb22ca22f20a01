// The conversation: one thread at a time, streamed.

import { call, chosenUser, events, memory } from "./api.js";
import { $, button, element, reporting, words } from "./dom.js";
import { reportOf } from "./report.js";

const WELCOME = "Tell me something about yourself. Then start a new thread and ask me about it.";
const threadKey = `thread:${chosenUser ?? ""}`;
const thread = () => sessionStorage.getItem(threadKey);

let running = null;
let onReport;

export async function startChat(afterTurn) {
  onReport = afterTurn;
  $("composer").onsubmit = reporting(send);
  $("stop").onclick = () => running?.abort();
  $("new-thread").onclick = () => {
    newThread();
    $("message").focus();
  };
  $("message").onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    $("composer").requestSubmit();
  };
  await showThread();
}

export function newThread() {
  running?.abort();
  sessionStorage.removeItem(threadKey);
  $("log").replaceChildren(element("p", { className: "empty" }, WELCOME));
}

/** From long-term memory, which has the whole thread, with whatever was forgotten blanked. */
export async function showThread() {
  if (running) return;
  const state = thread() && (await call("GET", `threads/${thread()}/state`).catch(unlessGone));
  if (!state) return newThread();
  const said = await memory("GET", "/messages", undefined, { thread_id: thread() });
  $("log").replaceChildren(...said.map((message) => bubble(message.role, message.text)));
  const [pause] = (state.tasks ?? []).flatMap((task) => task.interrupts ?? []);
  if (pause) add(approvalOf(pause.value));
  $("log").scrollTop = $("log").scrollHeight;
}

async function send() {
  const text = $("message").value.trim();
  if (!text || running) return;
  $("message").value = "";
  $("log").querySelectorAll(".empty, .approval").forEach((stale) => stale.remove());
  const said = add(bubble("user", text));
  try {
    await turn({ input: { messages: [{ role: "user", content: text }] } });
  } catch (refusal) {
    said.remove();
    $("message").value ||= text;
    throw refusal;
  }
}

/** Throws only if the run never began. */
async function turn(given) {
  const reply = add(bubble("assistant", ""));
  let state;
  setRunning(new AbortController());
  const { signal } = running;
  try {
    if (!thread()) sessionStorage.setItem(threadKey, (await call("POST", "threads", {})).thread_id);
    const run = {
      assistant_id: "threadkeep",
      stream_mode: ["messages-tuple", "values"],
      on_disconnect: "cancel",
      context: chosenUser ? { user_id: chosenUser } : {},
      ...given,
    };
    for await (const [name, data] of events(`threads/${thread()}/runs/stream`, run, signal)) {
      state ??= {};
      if (name === "error") throw new Error(data.message || data.error);
      if (name === "values" || data?.__interrupt__) state = { ...state, ...data };
      if (name === "messages" && /^ai/i.test(data[0].type)) following(() => reply.firstChild.append(textOf(data[0])));
    }
  } catch (error) {
    if (!state && !signal.aborted) {
      reply.remove();
      throw error;
    }
    const [className, text] = signal.aborted ? ["note", "Stopped."] : ["change failed", `No reply: ${error.message}`];
    following(() => reply.append(element("p", { className }, text)));
  } finally {
    setRunning(null);
  }
  await finish(reply, state ?? {});
}

async function finish(reply, { memory_report: report, messages, __interrupt__: pauses }) {
  if (report) {
    reply.firstChild.textContent = textOf(messages.at(-1));
    following(() => reply.append(reportOf(report)));
  }
  if (!reply.firstChild.textContent) reply.firstChild.remove();
  if (!reply.textContent) reply.remove();
  if (pauses?.length) add(approvalOf(pauses[0].value)).focus();
  await onReport(report);
}

function approvalOf({ action_requests: actions, id }) {
  const decide = (type) => async () => {
    card.hidden = true;
    $("message").focus();
    try {
      await turn({ command: { resume: { decisions: actions.map(() => ({ type })), id } } });
      card.remove();
    } finally {
      card.hidden = false;
    }
  };
  const card = element(
    "div",
    { className: "approval", role: "group", ariaLabel: "Approval needed", tabIndex: -1 },
    element("h3", {}, "Approval needed"),
    actions.flatMap((action) => [
      words("p", action.description),
      element("code", {}, `${action.name}(${JSON.stringify(action.args)})`),
    ]),
    element("div", { className: "actions" }, button("Reject", decide("reject"), ""), button("Approve", decide("approve"), "primary")),
  );
  return card;
}

function setRunning(controller) {
  running = controller;
  const hadFocus = [$("send"), $("stop")].includes(document.activeElement);
  $("log").ariaBusy = $("send").hidden = Boolean(controller);
  $("stop").hidden = !controller;
  if (hadFocus) $("message").focus();
}

function unlessGone(error) {
  if (error.status !== 404) throw error;
}

const bubble = (role, text) => element("div", { className: `said ${role}` }, words("p", text, "text"));

const textOf = ({ content }) => (typeof content === "string" ? content : content.map((part) => part.text ?? "").join(""));

function add(node) {
  $("log").append(node);
  $("log").scrollTop = $("log").scrollHeight;
  return node;
}

/** Keeps the end in view, unless the user has scrolled up to read. */
function following(change) {
  const log = $("log");
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
  change();
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
}
