// What memory did in a turn, shown under the reply.

import { counted, day, element, words } from "./dom.js";

const CHANGES = { stored: "Learned", repeated: "Heard again", replaced: "Replaced", forgotten: "Forgot" };
const ALWAYS = {
  pinned: "pinned, so always recalled",
  safety: "about your safety, so always recalled",
  instruction: "your instruction, so always recalled",
};

export function reportOf(report) {
  const changes = Object.entries(CHANGES).flatMap(([change, label]) =>
    report[change].map((fact) => line(change, label, fact.text)),
  );
  return element(
    "div",
    { className: "report" },
    recalled(report),
    report.tools.map((tool) => line("tool", "Tool", `${tool.name}: ${tool.outcome}`)),
    changes,
    report.pending && line("pending", "Pending", "Facts from this message will be learned shortly."),
    report.failed.map((failure) => line("failed", "Failed", `${failure.step}: ${failure.error}`)),
  );
}

/** The signals that put a result where it is, strongest first. */
export function matchedBy({ signals = {} }) {
  const helped = Object.entries(signals).filter(([, weight]) => weight >= 0.005);
  const named = helped.sort((a, b) => b[1] - a[1]).map(([name, weight]) => `${name} ${weight.toFixed(2)}`);
  return named.length ? `matched by ${named.slice(0, 3).join(", ")}` : "";
}

export const whoSaid = (message) => `${message.role === "user" ? "You" : "The assistant"} said, ${day(message.at)}`;

function recalled({ recalled: entries, failed }) {
  if (!entries.length) {
    return failed.some(({ step }) => step === "recall") ? null : element("p", { className: "note" }, "Nothing recalled");
  }
  const types = entries.map((entry) => entry.type);
  const counts = [...new Set(types)].map((type) => counted(types.filter((other) => other === type).length, type));
  const items = entries.map((entry) =>
    element("li", {}, words("span", entry.text), element("span", { className: "note" }, why(entry))),
  );
  return element("details", {}, element("summary", {}, `Recalled ${counts.join(", ")}`), element("ul", {}, items));
}

function why(entry) {
  const source = { fact: "Fact", document: entry.id }[entry.type] ?? whoSaid(entry);
  const reason = entry.why === "relevant" ? matchedBy(entry) : (ALWAYS[entry.why] ?? entry.why);
  return [source, reason].filter(Boolean).join(" · ");
}

const line = (className, label, text) =>
  element("p", { className: `change ${className}` }, element("b", {}, label), " ", words("span", text));
