// A modal, with its inputs and their errors.

import { block, el } from "./blocks.js";

export function form(view, people, { act, press }) {
  const fields = new Map();
  const problem = el("p.error", { role: "alert" });

  function input({ block_id, label, hint, optional, element }) {
    const { node, read } = control(element, label.text, people, act);
    const error = el("small.error");
    fields.set(block_id, { read, error });
    const title = el("b", {}, label.text, optional && el("small", {}, " (optional)"));
    return el("div.field", {}, title, node, hint && el("small", {}, hint.text), error);
  }

  async function submit(event) {
    event.preventDefault();
    const values = Object.fromEntries([...fields].map(([id, field]) => [id, field.read()]));
    event.submitter.disabled = true;
    const { errors, error } = await act("submit", { values });
    event.submitter.disabled = false;
    problem.textContent = error ?? "";
    for (const [id, field] of fields) field.error.textContent = errors?.[id] ?? "";
    fields.get(Object.keys(errors ?? {})[0])?.error.scrollIntoView({ block: "center" });
  }

  return el(
    "form",
    { onsubmit: submit, autocomplete: "off" },
    el("h2", {}, view.title.text),
    el("div.blocks", {}, view.blocks.map((it) => block(it, { input, press }))),
    problem,
    el(
      "footer.row",
      {},
      el("button", { type: "button", onclick: () => act("close") }, view.close?.text ?? "Close"),
      view.submit && el("button.primary", {}, view.submit.text),
    ),
  );
}

function control(element, ariaLabel, people, act) {
  if (element.type.endsWith("external_select")) return picker(element, ariaLabel, act);
  if (element.type === "checkboxes") {
    const boxes = element.options.map(() => el("input", { type: "checkbox" }));
    const labels = boxes.map((box, i) => el("label", {}, box, element.options[i].text.text));
    return { node: el("div", {}, labels), read: () => element.options.filter((_, i) => boxes[i].checked) };
  }
  let node;
  if (element.type === "users_select") {
    const choices = [["", "Nobody"], ...Object.entries(people)];
    node = el("select", { ariaLabel }, choices.map(([value, name]) => el("option", { value }, name)));
  } else if (element.options) {
    node = el("select", { ariaLabel }, element.options.map(({ value, text }) => el("option", { value }, text.text)));
  } else {
    node = el(element.multiline ? "textarea" : "input", { ariaLabel });
    if (element.max_length) node.maxLength = element.max_length;
  }
  node.value = element.initial_user ?? element.initial_option?.value ?? element.initial_value ?? "";
  return { node, read: () => node.value };
}

function picker(element, ariaLabel, act) {
  const many = element.type.startsWith("multi");
  let chosen = element.initial_options ?? [element.initial_option].filter(Boolean);
  const [chips, offers] = [el("div.row"), el("div.offers")];
  const search = el("input", { ariaLabel, placeholder: element.placeholder?.text ?? "Search" });
  const without = (option) => chosen.filter((it) => it.value !== option.value);
  const button = (label, onclick) => el("button", { type: "button", onclick }, label);

  function choose(options) {
    chosen = options;
    search.value = "";
    offers.replaceChildren();
    chips.replaceChildren(...chosen.map((it) => button(`${it.text.text} ×`, () => choose(without(it)))));
  }

  search.oninput = search.onfocus = async () => {
    const typed = search.value;
    const { options = [] } = await act("suggest", { action: element.action_id, typed });
    if (typed !== search.value) return;
    const offer = (it) => button(it.text.text, () => choose(many ? [...without(it), it] : [it]));
    offers.replaceChildren(...(options.length ? options.map(offer) : [el("small", {}, "No matches")]));
  };
  choose(chosen);
  return { node: el("div", {}, chips, search, offers), read: () => (many ? chosen : (chosen[0] ?? null)) };
}
