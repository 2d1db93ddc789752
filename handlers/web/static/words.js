// Numbers, times and the hub's sentences, as a person reads them.

import { h } from "./dom.js";

const PATTERNS = [
  /```\n(?<block>[^]*?)\n```/,
  /(?<url>https?:\/\/[^\s<>"`”]*[^\s<>"`”.,;:!?)])/,
  /`(?<task>[0-9a-f]{14})`|(?<=task )(?<namedTask>[0-9a-f]{14})\b/,
  /`(?<code>[^`\n]+)`/,
  /(?<=commit )(?<commit>[0-9a-f]{12})[0-9a-f]{28,52}\b/,
  /(?<moment>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC/,
];
const MARKED = new RegExp(PATTERNS.map((it) => it.source).join("|"), "g");

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const taskUrl = (id) => `#task/${encodeURIComponent(id)}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export function duration(seconds) {
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * size) return `${Math.round(seconds / size)} ${unit}`;
  }
  return `${Math.max(Math.round(seconds), 0)} s`;
}

export function clock(at) {
  const date = new Date(at * 1000);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}

// Coarser than `duration`, so that the page is not a wall of ticking seconds.
export function ago(at, now) {
  const age = now - at;
  const words = age < 60 ? "just now" : age < 120 ? "1 min ago" : `${duration(age)} ago`;
  return h("time", { title: new Date(at * 1000).toLocaleString() }, words);
}

export function money(dollars) {
  if (dollars > 0 && dollars < 0.005) return "under $0.01";
  return dollars.toLocaleString("en", { style: "currency", currency: "USD" });
}

// What an agent did not report is unknown, and is never shown as nothing.
export function price(cost) {
  if (!cost.dollars && (cost.dollars === null || cost.unpriced_runs)) return "unknown";
  return money(cost.dollars) + (cost.unpriced_runs ? " or more" : "");
}

// Backticks become code, a task's id leads to its page, and only http and https become links.
export function prose(text) {
  const parts = [];
  let reached = 0;
  for (const match of text.matchAll(MARKED)) {
    parts.push(text.slice(reached, match.index), marked(match));
    reached = match.index + match[0].length;
  }
  return [...parts, text.slice(reached)];
}

function marked(match) {
  const { block, url, task, namedTask, code, commit, moment } = match.groups;
  const id = task ?? namedTask;
  if (block !== undefined) return h("pre", null, block);
  if (url) return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url);
  if (id) return h("a", { href: taskUrl(id) }, h("code", null, id));
  if (!moment) return h("code", null, code ?? commit);
  const at = Date.parse(`${moment.replace(" ", "T")}Z`);
  return Number.isNaN(at) ? match[0] : clock(at / 1000);
}
