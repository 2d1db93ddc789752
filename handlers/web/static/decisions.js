// What needs a person.

import { buttons } from "./buttons.js";
import { h } from "./dom.js";
import { tag } from "./parts.js";
import { ago, capital, prose, taskUrl } from "./words.js";

const KINDS = {
  question: "Question",
  landing: "Ready to land",
  rework: "Out of rework",
  budget: "Over budget",
  approval: "Needs approval",
  stalled: "Stalled",
  failed: "Failed",
};

export const kindTag = (kind) => tag(kind === "failed" ? "bad" : "attention", KINDS[kind] ?? capital(kind));

export function decisionCard(decision, watch) {
  const { chain_id: id, task, kind } = decision;
  return h("li.panel.decision", { key: `${id} ${kind}` },
    h("div.line", null, kindTag(kind), h("span.quiet", null, ago(decision.since, watch.now))),
    h("h3", null, h("a", { href: taskUrl(id), "data-place": `decision ${id}` }, task.title)),
    particulars(decision),
    buttons(decision.actions, { title: task.title, question: decision.reason }, watch),
  );
}

export function projectCard(spent, watch) {
  const title = `Project ${spent.project}`;
  return h("li.panel.decision", { key: title },
    h("div.line", null, kindTag("budget")),
    h("h3", null, title),
    h("p.prose", null, prose(spent.reason)),
    buttons(spent.actions, { title }, watch),
  );
}

// A landing has its summary, review, files and checks. A request has its instructions.
export function particulars({ reason, facts }) {
  const rows = Object.entries(facts).map(([label, words]) => [h("dt", null, label), h("dd.prose", null, prose(words))]);
  return [
    h("p.prose", null, prose(reason.replace(/^(it|commit) /, capital))),
    rows.length > 0 && h("dl.facts", null, rows),
  ];
}
