// The list of facts: filtered, grouped by person and kind, and shown a page at a time.

import { memory } from "./api.js";
import { announce, on } from "./changes.js";
import { button, handler } from "./controls.js";
import { $, drawRows, element, fill, words } from "./dom.js";
import { factRow, known, loadFacts } from "./known-facts.js";
import { session } from "./session.js";
import { counted } from "./wording.js";

const PAGE = 50;
const YOU = "You";
const KINDS = {
  safety: "Safety",
  instruction: "Instructions",
  profile: "Profile",
  preference: "Preferences",
  event: "Events",
  other: "Other",
};
const VIEWS = {
  Current: { has: (fact) => fact.is_current && !fact.space, ifEmpty: "What is learned about you will appear here." },
  Pinned: { has: (fact) => fact.is_current && fact.pinned, ifEmpty: "A pinned fact is recalled for every reply." },
  Expired: { has: (fact) => !fact.is_current && !fact.replaced_by, ifEmpty: "Nothing has expired or ended." },
  Replaced: { has: (fact) => Boolean(fact.replaced_by), ifEmpty: "Nothing has been replaced." },
  Shared: { has: (fact) => fact.is_current && fact.space, ifEmpty: "Nothing is shared with you yet." },
};

/** By id, where each fact stood when it was first listed. It stays there when it is edited or pinned. */
let places = new Map();
/** The ids of the facts that have been shown. They stay shown when new ones come in above them. */
let shown = new Set();
let limit = PAGE;

export function startFacts() {
  on("facts-loaded", draw);
  on("learned", ({ factIds }) => {
    if (factIds) known.fresh = new Set(factIds);
    loadFacts();
  });
  on("returned", () => loadFacts());
  on("removed", () => loadFacts(true));
  on("erased", () => loadFacts(true));
  $("filters").onchange = refilter;
  $("add").onsubmit = handler(add);
  loadFacts();
}

function refilter() {
  [places, shown, limit] = [new Map(), new Set(), PAGE];
  $("facts").scrollTop = 0;
  draw();
  if ($("view").value === "Shared" && !known.hasShared) {
    known.hasShared = true;
    loadFacts();
  }
}

function draw() {
  const all = [...known.facts.values()];
  const views = Object.keys(VIEWS).filter((name) => name !== "Shared" || session.spaces.length);
  const withCount = (name) => (["Current", "Shared"].includes(name) ? name : `${name} (${all.filter(VIEWS[name].has).length})`);
  offer($("view"), views.map((name) => [name, withCount(name)]));
  const view = VIEWS[$("view").value];
  const inView = all.filter(view.has);
  const people = [...new Set(inView.map(personOf))].sort(byName);
  offer($("person"), [["", "Anyone"], ...people.map((name) => [name, name])]);
  offer($("kind"), [["", "Any kind"], ...Object.entries(KINDS)]);

  const [person, kind] = [$("person").value, $("kind").value];
  const wanted = inView.filter((fact) => (!person || personOf(fact) === person) && (!kind || fact.kind === kind));
  wanted.sort((one, other) => byPlace(placeOf(one), placeOf(other)) || one.id.localeCompare(other.id));
  const visible = wanted.filter(({ id }, index) => index < limit || shown.has(id) || known.fresh.has(id));
  shown = new Set(visible.map(({ id }) => id));

  const left = wanted.length - visible.length;
  const empty = inView.length ? "No fact fits these filters." : view.ifEmpty;
  $("count").textContent = counted(wanted.length, "fact");
  drawRows($("facts"), [
    ...grouped(visible),
    left > 0 && { key: "more", data: left, build: moreRow },
    !wanted.length && { key: "empty", data: empty, build: (text) => element("li", { className: "empty" }, text) },
  ]);
}

/** Sets a menu's options, each `[value, label]`, and keeps the choice if it is still among them. */
function offer(select, options) {
  if (select.dataset.options === JSON.stringify(options)) return;
  const chosen = select.value;
  select.dataset.options = JSON.stringify(options);
  fill(select, options.map(([value, label]) => new Option(label, value, false, value === chosen)));
}

const personOf = (fact) => (fact.space ? `Shared in ${fact.space}` : (fact.about ?? fact.speaker ?? YOU));

function placeOf(fact) {
  if (!places.has(fact.id)) {
    places.set(fact.id, { person: personOf(fact), kind: fact.kind, pinned: fact.pinned, at: Date.parse(fact.last_said_at) });
  }
  return places.get(fact.id);
}

function byName(one, other) {
  if (one === other) return 0;
  if (one === YOU || other === YOU) return one === YOU ? -1 : 1;
  return one.localeCompare(other);
}

function byPlace(one, other) {
  const kinds = Object.keys(KINDS);
  return (
    byName(one.person, other.person) ||
    kinds.indexOf(one.kind) - kinds.indexOf(other.kind) ||
    Boolean(other.pinned) - Boolean(one.pinned) ||
    other.at - one.at
  );
}

function grouped(facts) {
  const heading = (key, className, tag, text) => ({ key, build: () => element("li", { className }, words(tag, text)) });
  return [...Map.groupBy(facts, (fact) => placeOf(fact).person)].flatMap(([person, theirs]) => [
    heading(`person:${person}`, "person", "h3", person),
    ...[...Map.groupBy(theirs, (fact) => placeOf(fact).kind)].flatMap(([kind, some]) => [
      heading(`${kind}:${person}`, "heading", "h4", KINDS[kind]),
      ...some.map((fact) => factRow(fact)),
    ]),
  ]);
}

function moreRow(left) {
  const showMore = () => {
    const before = shown;
    limit = shown.size + 2 * PAGE;
    draw();
    cardOf([...shown].find((id) => !before.has(id))).focus({ preventScroll: true });
  };
  return element("li", { className: "more" }, button(`Show more (${left.toLocaleString("en")})`, showMore));
}

const cardOf = (id) => [...$("facts").children].find((card) => card.dataset.id === id);

/** The box is emptied at once, so that a second click finds nothing to add. */
async function add() {
  const text = $("new-fact").value.trim();
  if (!text) return;
  $("new-fact").value = "";
  const { id } = await memory("POST", "/facts", { body: { text } }).catch((refusal) => {
    $("new-fact").value = `${text} ${$("new-fact").value}`.trim();
    throw refusal;
  });
  known.fresh = new Set([id]);
  announce("added");
  if (!cardOf(id) && ($("view").value !== "Current" || $("person").value || $("kind").value)) {
    for (const select of $("filters").children) select.selectedIndex = 0;
  }
  await loadFacts();
  cardOf(id)?.scrollIntoView({ block: "nearest" });
}
