// Building the page. Strings only ever become text nodes, so stored HTML stays text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** Somebody's own words, in whichever direction they run. */
export const words = (tag, text, className = "") => element(tag, { className, dir: "auto" }, text);

export const button = (label, action, className = "quiet") =>
  element("button", { type: "button", className, onclick: reporting(action) }, label);

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

/** An event handler whose failure is shown to the user. */
export function reporting(action) {
  return async (event) => {
    event?.preventDefault();
    $("problem").hidden = true;
    try {
      await action(event);
    } catch (error) {
      Object.assign($("problem"), { textContent: error.message, hidden: false });
    }
  };
}

export async function confirmed(question, consequence, verb) {
  const dialog = $("confirm");
  $("question").textContent = question;
  $("consequence").textContent = consequence;
  $("yes").textContent = verb;
  $("yes").onclick = () => dialog.close("yes");
  $("no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  $("consequence").textContent = ""; // it may quote what is about to be forgotten
  return dialog.returnValue === "yes";
}
