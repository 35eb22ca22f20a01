// The user's memory: its facts, where each came from, and what each replaced.

import { memory } from "./api.js";
import { $, button, confirmed, counted, day, element, reporting, words } from "./dom.js";
import { matchedBy, whoSaid } from "./report.js";

const RESULTS = 8;
const PAGE = 100;
const LOOK_AGAIN_MS = [2_000, 6_000, 20_000];

let replacedBy = new Map();
let fresh = new Set();
let latest = 0;
let listeners;

export async function startFacts(on) {
  listeners = on;
  $("search").onsubmit = reporting(show);
  $("query").oninput = reporting(() => $("query").value || show());
  $("add").onsubmit = reporting(add);
  $("export").onclick = reporting(download);
  $("erase").onclick = reporting(erase);
  await show();
}

export async function showLearned(report) {
  fresh = new Set(report?.stored.map((fact) => fact.id));
  if (report?.pending) LOOK_AGAIN_MS.forEach((delay) => setTimeout(showUnlessInUse, delay));
  await showUnlessInUse();
}

const showUnlessInUse = reporting(() => $("facts").querySelector("form") || show());

async function show() {
  const [query, mine] = [$("query").value.trim(), ++latest];
  const [found, history] = await Promise.all([
    query ? memory("POST", "/search", { query, top_k: RESULTS }) : current(),
    memory("GET", "/history"),
  ]);
  if (mine !== latest) return;
  replacedBy = Map.groupBy(history.reverse(), (fact) => fact.replaced_by);
  const messages = (found.messages ?? []).filter((message) => message.text !== "[forgotten]");
  $("count").textContent = query ? counted(found.facts.length + messages.length, "result") : counted(found.facts.length, "fact");
  $("facts").replaceChildren(...cards(found.facts), ...messages.map(messageCard));
  if (!$("facts").children.length) {
    $("facts").append(element("li", { className: "empty" }, query ? "Nothing found." : "What is learned about you will appear here."));
  }
}

async function current() {
  const facts = await memory("GET", "/facts");
  return { facts: facts.reverse().sort((a, b) => b.pinned - a.pinned) };
}

function cards(facts) {
  const rest = facts.slice(PAGE);
  const showRest = () => {
    const next = cards(rest);
    more.replaceWith(...next);
    next[0].querySelector("button").focus();
  };
  const more = element("li", { className: "empty" }, button(`Show more (${rest.length})`, showRest));
  return [...facts.slice(0, PAGE).map(factCard), ...(rest.length ? [more] : [])];
}

function factCard(fact) {
  const about = [fact.kind, day(fact.last_said_at), fact.mentions > 1 && `said ${fact.mentions} times`, matchedBy(fact)];
  const actions = [
    button("Edit", () => edit(fact, card)),
    button(fact.pinned ? "Unpin" : "Pin", () => change("PATCH", fact, "", { pinned: !fact.pinned }, 1)),
    button("Forget", () => forget(fact)),
  ];
  actions.forEach((action) => action.setAttribute("aria-describedby", `text-${fact.id}`));
  const badge = (label) => element("span", { className: "badge" }, label);
  const card = element(
    "li",
    { id: `fact-${fact.id}`, className: fresh.has(fact.id) ? "fact fresh" : "fact" },
    element(
      "div",
      { className: "head" },
      element("p", { id: `text-${fact.id}`, className: "text", dir: "auto" }, fact.text),
      fresh.has(fact.id) && badge("Just learned"),
      fact.pinned && badge("Pinned"),
    ),
    element("p", { className: "source" }, fact.message_id ? ["You said ", words("q", fact.quote)] : "Written in by hand"),
    historyOf(fact),
    element(
      "div",
      { className: "foot" },
      element("span", { className: "note" }, about.filter(Boolean).join(" · ")),
      element("span", { className: "actions" }, actions),
    ),
  );
  return card;
}

function historyOf(fact) {
  const past = new Set(replacedBy.get(fact.id));
  for (const old of past) replacedBy.get(old.id)?.forEach((older) => past.add(older));
  const rows = [...past].map((old) =>
    element(
      "li",
      {},
      element("span", {}, "Replaced ", words("del", old.text), element("span", { className: "note" }, ` ${day(old.replaced_at)}`)),
      button("Restore", () => change("POST", old, "/restore")),
    ),
  );
  return rows.length > 0 && element("ul", { className: "history", ariaLabel: "History" }, rows);
}

function messageCard(message) {
  const about = [whoSaid(message), matchedBy(message)].filter(Boolean).join(" · ");
  return element("li", { className: "past" }, words("p", message.excerpt ?? message.text, "text"), element("p", { className: "note" }, about));
}

function edit(fact, card) {
  const input = element("input", { value: fact.text, ariaLabel: "Fact", dir: "auto", required: true, maxLength: 2000 });
  const cancel = () => {
    editor.replaceWith(card);
    card.querySelector(".foot button").focus();
  };
  const form = element(
    "form",
    {
      onsubmit: reporting(() => change("PATCH", fact, "", { text: input.value })),
      onkeydown: (event) => void (event.key === "Escape" && cancel()),
    },
    input,
    element("div", { className: "actions" }, button("Cancel", cancel, ""), element("button", { className: "primary" }, "Save")),
  );
  const editor = element("li", { className: "fact" }, form);
  card.replaceWith(editor);
  input.focus();
}

/** The list is drawn again, so the keyboard is put back on the fact's `action`th button. */
async function change(method, fact, path, body, action = 0) {
  await memory(method, `/facts/${encodeURIComponent(fact.id)}${path}`, body);
  await show();
  ($(`fact-${fact.id}`)?.querySelectorAll(".foot button")[action] ?? $("memory-title")).focus();
}

async function forget(fact) {
  const consequence = `“${fact.text}” goes for good, with its history and the sentences that state it.`;
  if (!(await confirmed("Forget this fact?", consequence, "Forget"))) return;
  await change("DELETE", fact, "");
  await listeners.forgot();
}

async function add() {
  const { id } = await memory("POST", "/facts", { text: $("new-fact").value });
  $("new-fact").value = $("query").value = "";
  fresh = new Set([id]);
  await show();
}

async function download() {
  const file = new Blob([JSON.stringify(await memory("GET", "/export"), null, 2)], { type: "application/json" });
  const link = element("a", { href: URL.createObjectURL(file), download: "threadkeep-export.json" });
  link.click();
  URL.revokeObjectURL(link.href);
}

async function erase() {
  if (!(await confirmed("Erase everything?", "All your facts, messages and threads go for good.", "Erase"))) return;
  await memory("DELETE", "");
  listeners.erased();
  await show();
}
