// A chain's events, newest first.

import { h } from "./dom.js";
import { quiet } from "./parts.js";
import { capital, clock, prose } from "./words.js";

const STARTED = { author: "Started writing", review: "Started its review", integrate: "Taken to land" };
const FINISHED = { author: "Written", review: "Passed review", integrate: "Integrated" };
const PLAIN = { no_change: "Needed no change", marked_done: "Marked done", review_skipped: "Review skipped" };
const TONES = { landed: "good", failed: "bad", held: "attention", reopened: "attention", cancelled: "doubt" };
const SAID_NEXT = new Set(["changes", "question"]); // by the event that follows such a run's end
// These happen to every stage of a chain at once.
const OF_THE_CHAIN = new Set(["added", "edited", "held", "resumed", "approved", "cancelled", "retried", "reopened", "noted"]);

export function history({ events, has_more: hasMore }, stages) {
  const stageOf = new Map(stages.map((it) => [it.id, it.stage]));
  const isEcho = (it, before) => OF_THE_CHAIN.has(it.kind) && before?.kind === it.kind && before.at === it.at;
  const spokenAt = new Set(events.filter((it) => it.kind === "answered" || it.kind === "reopened").map((it) => it.at));
  const isImplied = ({ kind, at, details }) =>
    kind === "told" || SAID_NEXT.has(details.ending) || (kind === "resumed" && spokenAt.has(at));
  const told = events.filter((it, n) => !isImplied(it) && !isEcho(it, events[n - 1]));
  const rows = told.reverse().map((event) => {
    const { reason, answer, note } = event.details;
    const remark = reason ?? answer ?? note;
    return h("li", { key: event.number, class: TONES[event.kind] },
      h("div.line", null,
        h("span", null, h("strong", null, prose(words(event, stageOf.get(event.task_id)))), " ", h("span.quiet", null, event.by)),
        h("time.quiet", null, clock(event.at)),
      ),
      remark && h("p.prose", null, prose(remark)),
    );
  });
  if (!rows.length) return quiet("No event of it is kept.");
  return [hasMore && quiet("`onelane task events` has the later ones."), h("ol.panel.history", { tabindex: 0 }, rows)];
}

function words({ kind, details }, stage) {
  switch (kind) {
    case "leased":
      return STARTED[stage] ?? `Started ${stage ?? ""}`;
    case "completed":
      return FINISHED[stage] ?? capital(`${stage ?? ""} done`.trim());
    case "landed":
      return details.commit ? `Landed as \`${details.commit.slice(0, 12)}\`` : "Landed";
    case "requeued":
      return `Run ended: ${details.ending.replace("_", " ")}`;
    case "reopened":
      return details.cause === "changes" ? "Sent back" : "Reopened for a newer commit";
    case "held":
      return details.hold === "manual" ? "Held" : "Waits for a person";
    case "edited":
      return `Edited: ${details.fields.join(", ")}`;
    default:
      return PLAIN[kind] ?? capital(kind.replace("_", " "));
  }
}
