// A message, and the line under it that opens its thread.

import { block, clock, el, markup } from "./blocks.js";

const avatar = (author) => el(`span.avatar.${author}`, {}, author[0]);

function content(it, press) {
  if (!it.blocks.length) return el("div.text", {}, markup(it.text));
  return el("div.card", {}, it.blocks.map((each) => block(each, { press })));
}

function replies({ replies }, onclick) {
  const last = replies.at(-1);
  return el(
    "button.replies",
    { onclick },
    [...new Set(replies.map((it) => it.author))].map(avatar),
    el("b", {}, replies.length === 1 ? "1 reply" : `${replies.length} replies`),
    el("small", {}, markup(last.text.split("\n")[0])),
  );
}

// One that has no `replies` is being shown in a thread.
export function message(it, { presser, open, shortcut }) {
  const notes = [clock(it.ts), it.edited && "edited", it.private && "only you see this"];
  const tools = [
    it.replies && el("button", { onclick: () => open(it.ts) }, "Reply in thread"),
    el("button", { onclick: () => shortcut(it.ts) }, "Shortcut: Make a task"),
  ];
  const head = [el("b", {}, it.author), it.app && el("span.badge", {}, "app")];
  return el(
    it.private ? "article.private" : "article",
    {},
    avatar(it.author),
    el(
      "div.body",
      {},
      el("div.head", {}, head, el("small", {}, notes.filter(Boolean).join(" · "))),
      content(it, presser(it.ts, it.author)),
      it.replies?.length > 0 && replies(it, () => open(it.ts)),
    ),
    !it.private && el("div.tools", {}, tools),
  );
}
