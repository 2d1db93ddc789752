// Polls for what the chosen person sees, and sends what they do.

import { block, el, markup, names } from "./blocks.js";
import { form } from "./forms.js";
import { message } from "./messages.js";

const POLL_MS = 400;
const STOPPED = "The sandbox has stopped. Run onelane sandbox to start another.";
const $ = (id) => document.getElementById(id);
const viewer = () => Object.fromEntries(new FormData($("viewer")));

let tab = "channel";
let thread = null;
let looks = 0;

function complain(words) {
  $("problem").textContent = words ?? "";
  $("problem").hidden = !words;
}

async function call(path, options) {
  const answer = await fetch(path, options)
    .then((response) => response.json())
    .catch(() => ({ error: STOPPED }));
  if (answer.error) complain(answer.error);
  return answer;
}

async function act(what, details) {
  complain(null);
  const body = JSON.stringify({ do: what, ...viewer(), ...details });
  const headers = { "Content-Type": "application/json" };
  const answer = await call("/act", { method: "POST", headers, body });
  await refresh();
  return answer;
}

async function refresh() {
  const look = ++looks;
  const state = await call(`/state?${new URLSearchParams(viewer())}`);
  if (look === looks && !state.error) draw(state);
}

// Unchanged items keep their nodes, so that a poll cannot take away a click, the focus or typing.
function sync(parent, items, render) {
  const keys = items.map((item) => JSON.stringify(item));
  const atEnd = parent.scrollHeight - parent.scrollTop - parent.clientHeight < 40;
  for (const node of [...parent.children]) if (!keys.includes(node.key)) node.remove();
  keys.forEach((key, i) => {
    const there = parent.children[i] ?? null;
    if (there?.key !== key) parent.insertBefore(Object.assign(render(items[i]), { key }), there);
  });
  while (parent.children.length > keys.length) parent.lastChild.remove();
  return atEnd;
}

const toEnd = (pane) => pane.scrollTo(0, pane.scrollHeight);

function converse(pane, messages) {
  const isAnswered = messages.filter((it) => it.private).length > pane.querySelectorAll(".private").length;
  const hooks = { presser, open, shortcut: (where) => act("shortcut", { where }) };
  if (sync(pane, messages, (it) => message(it, hooks)) || isAnswered) toEnd(pane);
}

function draw(state) {
  const { channel, shop, direct, home, modal, project } = state;
  Object.assign(names, state.names);
  converse($("channel"), channel);
  converse($("shop"), shop);
  converse($("direct"), direct);
  const { replies, ...parent } = (state[tab] instanceof Array && state[tab].find((it) => it.ts === thread)) || {};
  $("thread").hidden = !replies;
  converse($("replies"), replies ? [parent, ...replies] : []);
  $("told").textContent = direct.filter((it) => it.app).length || "";
  const homeBlocks = (home?.blocks ?? []).map((it) => [home.id, { ...it, block_id: null }]);
  sync($("home"), homeBlocks, ([id, it]) => block(it, { press: presser(id) }));
  sync($("modal"), modal ? [modal] : [], () => form(modal, state.people, { act, press: presser(modal.id) }));
  if (!modal) $("modal").close();
  else if (!$("modal").open) $("modal").showModal();
  sync($("verdict"), [[project.red, project.head]], ([red, head]) =>
    el("span", {}, markup(`${red ? ":red_circle: *main is red*" : ":green_circle: *main is green*"} at \`${head}\``)),
  );
  $("hint").textContent = hint(project);
  $("break").disabled = project.red;
  $("fix").disabled = !project.red;
  $("propose").disabled = !project.red || project.fix !== null;
  sync($("pulls"), project.pulls, pull);
  sync($("examples"), examples(state), ([why, line, place]) =>
    el("button", { onclick: () => example(line, place) }, el("small", {}, why), el("code", {}, line)),
  );
}

const presser = (where, seat) => async (button) => {
  if (button.confirm && !(await confirmed(button.confirm))) return;
  // A card's button speaks to the card's seat, and so must the commands that follow it.
  if (seat) $("viewer").elements.seat.value = seat;
  await act("click", { where, action: button.action_id, value: button.value });
};

function confirmed({ title, text, confirm, deny }) {
  const dialog = $("confirm");
  const buttons = [el("button", {}, deny.text), el("button.primary", { value: "yes" }, confirm.text)];
  const body = [el("h2", {}, title.text), el("p.blocks", {}, text.text), el("footer.row", {}, buttons)];
  dialog.replaceChildren(el("form", { method: "dialog" }, body));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function hint({ red, fix }) {
  if (!red) return "Both seats watch this repository.";
  if (!fix) return "Only one lane, on one seat, can own the red. Take it, then open a fix PR.";
  return "While main is red, only the PR that its owner has registered can merge.";
}

function pull({ number, title, gate, why }) {
  const passes = gate === "success";
  return el(
    "div.pull",
    {},
    el("b", {}, `#${number} ${title}`),
    el("button", { disabled: !passes, onclick: () => act("merge", { number }) }, "Merge"),
    el("small", {}, el(passes ? "span.dot.green" : "span.dot.orange"), ` ${why ?? "no status yet"}`),
  );
}

function examples({ suffix, project }) {
  const { who, seat } = viewer();
  const mentions = who === "bot" || who === "outsider";
  const line = (group, rest) =>
    mentions ? `@${seat} ${group} ${rest}` : `/${group}${suffix && `-${suffix}`} ${rest}`;
  return [
    ["Ask for work, then answer in its thread", `@${seat} please add gift cards`, "shop"],
    ["Ask in plain words", `@${seat} what's stuck?`],
    project.red && ["Claim it, then try as somebody else", line("redmain", `report ${project.head}`)],
    project.red && project.fix && ["Let the owner's fix through", line("redmain", `pr ${project.fix}`)],
    ["Add a task that nobody can run", line("allocate", "add Train a model --needs gpu")],
    ["Report another blocker", line("blocker", "report npm-down")],
    ["See every verb", line("redmain", "help")],
  ].filter(Boolean);
}

function example(line, place) {
  if (place && tab === "channel") show(place);
  say(line, null);
}

async function open(ts) {
  thread = ts;
  await refresh();
  $("replier").elements[0].focus();
}

async function say(text, thread) {
  if (tab === "home") show("channel");
  const { error } = await act("say", { text, thread, place: tab });
  toEnd($(thread ? "replies" : tab));
  return !error;
}

function show(name) {
  const { seat } = viewer();
  tab = name;
  for (const button of document.querySelectorAll("[data-tab]")) {
    button.ariaSelected = button.dataset.tab === tab;
    $(button.dataset.tab).hidden = button.dataset.tab !== tab;
  }
  $("place").textContent = { channel: "# bridge", shop: "# shop", direct: seat, home: `${seat}: Home` }[tab];
  $("composer").hidden = tab === "home";
  $("composer").elements[0].placeholder = tab === "direct" ? `Message ${seat}` : `@${seat} and a sentence, or a slash command`;
  complain(null);
  if (tab === "home") act("home");
  else refresh();
}

const sender = (inThread) => async (event) => {
  event.preventDefault();
  const [line] = event.target.elements;
  const text = line.value;
  if (!text.trim()) return;
  line.value = "";
  if (!(await say(text, inThread ? thread : null))) line.value ||= text;
};

for (const button of document.querySelectorAll("[data-tab]")) {
  button.onclick = () => show(button.dataset.tab);
}
$("viewer").onchange = () => show(tab);
$("leave").onclick = () => open(null);
$("break").onclick = () => act("push", { passes: false });
$("fix").onclick = () => act("push", { passes: true });
$("propose").onclick = () => act("propose");
$("modal").oncancel = () => act("close");
$("composer").onsubmit = sender(false);
$("replier").onsubmit = sender(true);

show(tab);
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
