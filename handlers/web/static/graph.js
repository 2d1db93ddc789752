// The graph around a task. The browser lays out its nodes, and the lines then join them.

import { draw, h } from "./dom.js";
import { tag } from "./parts.js";
import { capital, taskUrl } from "./words.js";

const STEPS = { "-2": "Before those", "-1": "It waits for", 0: "This task", 1: "Waiting for it", 2: "After those" };
const TONES = { done: "good", failed: "bad", cancelled: "doubt", leased: "active" };

export function graph({ nodes, cut_short: cutShort }) {
  const columns = [...Map.groupBy(nodes, (it) => it.step)].map(([step, some]) =>
    h("div.step", { key: step },
      h("h3", null, STEPS[step]),
      h("ul", null, some.map(node), cutShort.includes(step) && h("li.quiet", { key: "more" }, "and more")),
    ));
  return h("div.panel.graph", null, h("svg.links", { "aria-hidden": "true", "data-drawn-later": true }), columns);
}

function node({ id, title, state, standing, step, blocks }) {
  const tone = step === 0 ? "centre" : blocks && "blocks";
  return h("li", { key: id },
    h("a.card", { href: taskUrl(id), class: tone, "data-node": id, "data-place": `node ${id}` },
      h("span.title", null, title),
      h("span.meta", null, blocks && tag("bad", "Blocks it"), TONES[state] ? tag(TONES[state], capital(standing)) : capital(standing)),
    ));
}

export function drawLinks({ links }) {
  const canvas = document.querySelector(".links");
  if (!canvas) return;
  const origin = canvas.getBoundingClientRect();
  const boxes = new Map([...document.querySelectorAll("[data-node]")].map((it) => [it.dataset.node, it.getBoundingClientRect()]));
  const middle = (box) => box.top + box.height / 2 - origin.top;
  draw(canvas, links.map(({ prerequisite, task, blocks }) => {
    const [from, to] = [boxes.get(prerequisite), boxes.get(task)];
    const [start, end] = [from.right - origin.left, to.left - origin.left];
    const bend = (start + end) / 2;
    const d = `M${start} ${middle(from)}C${bend} ${middle(from)} ${bend} ${middle(to)} ${end} ${middle(to)}`;
    return end > start && h("path", { d, class: blocks && "blocks" });
  }));
}
