// What the fleet's view and a task's view are both made of.

import { h } from "./dom.js";
import { prose } from "./words.js";

export const tag = (tone, words) => h("span.tag", { class: tone }, words);
export const quiet = (words) => h("p.quiet", null, prose(words));

export function section(title, aside, ...content) {
  const heading = h("header", null, h("h2", null, title), aside);
  return h("section", { key: title, "aria-label": title }, heading, content);
}

// An answer may be yet to come, or a refusal. Neither is shown as "nothing".
export function once(answer, show) {
  if (!answer) return quiet("Loading…");
  return answer.error ? h("p.fault", null, prose(answer.error.message)) : show(answer);
}

export function known(answer) {
  return answer?.error ? undefined : answer;
}
