// The hub's buttons. Their forms are in a dialog, which no update touches.

import { h } from "./dom.js";
import { Refused, press } from "./hub.js";
import { prose } from "./words.js";

const FORMS = {
  answer: { field: "text", label: "Your answer" },
  changes: { field: "notes", label: "What must change" },
  note: { field: "text", label: "Your note, for each of its later runs" },
};
const TOAST_MS = 6_000;
const IN_DOUBT = "The hub did not answer, so that may or may not have been done. Look before you try again.";

const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");
const underWay = new Set();
let toastTimer;

// `about` has the `title` of what they act on, and any `question` that a form should repeat.
export function buttons(actions, about, watch) {
  const drawn = actions.filter((it) => !it.form || FORMS[it.form]).map((action) => {
    const key = JSON.stringify([action.verb, action.arguments, action.decision]);
    const attributes = { key, "data-place": key, class: action.style, "aria-disabled": String(!watch.isCurrent) };
    return h("button", { ...attributes, onclick: (event) => pressed(event, action, key, about, watch) }, action.label);
  });
  return h("div.buttons", null, drawn);
}

export function tell(words, tone = "") {
  toast.replaceChildren(h("p", { class: tone }, prose(words)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), tone ? 2 * TOAST_MS : TOAST_MS);
}

async function pressed(event, action, key, about, watch) {
  // The second half of a double click would land on whatever had moved up under the pointer.
  if (event.detail > 1) return;
  if (!watch.isCurrent) return tell("The page has lost the hub, so nothing was done.", "fault");
  if (action.form || action.confirm) return ask(action, key, about, watch);
  const fault = await send(action, key, {}, watch);
  if (fault) tell(fault, "fault");
}

// Returns what went wrong, if anything did.
async function send(action, key, answers, watch) {
  if (underWay.has(key)) return "That is already under way.";
  underWay.add(key);
  try {
    tell((await press(action, answers)).message);
    return null;
  } catch (error) {
    return error instanceof Refused ? error.message : IN_DOUBT;
  } finally {
    underWay.delete(key);
    watch.askAgain();
  }
}

function ask(action, key, about, watch) {
  const form = FORMS[action.form];
  const draft = `onelane draft ${action.task} ${action.verb}`;
  const fault = h("p.fault", { role: "alert" });
  const box = form && h("textarea", { rows: 5, required: true, autofocus: true }, sessionStorage.getItem(draft));
  if (box) {
    box.oninput = () => sessionStorage.setItem(draft, box.value);
    box.onkeydown = (event) => {
      if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) box.form.requestSubmit();
    };
  }

  async function onsubmit(event) {
    event.preventDefault();
    const failure = await send(action, key, box ? { [form.field]: box.value } : {}, watch);
    if (failure) return fault.replaceChildren(h("span", null, prose(failure)));
    sessionStorage.removeItem(draft);
    dialog.close();
  }

  dialog.replaceChildren(
    h("form", { onsubmit },
      h("h2", { id: "dialog-title" }, about.title),
      action.form === "answer" && about.question && h("p.prose", null, prose(about.question)),
      action.confirm && h("p", null, action.confirm),
      box && h("label", null, form.label, box),
      fault,
      h("div.buttons", null,
        h("button", { type: "submit", class: box ? "primary" : "danger" }, box ? "Send" : action.label),
        h("button", { type: "button", autofocus: !box, onclick: () => dialog.close() }, "Back"),
      ),
    ),
  );
  dialog.showModal();
}
