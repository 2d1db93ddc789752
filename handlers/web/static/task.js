// One task, or one chain.

import { buttons } from "./buttons.js";
import { kindTag, particulars } from "./decisions.js";
import { h } from "./dom.js";
import { USUAL_FLEET } from "./fleet.js";
import { drawLinks, graph } from "./graph.js";
import { history } from "./history.js";
import { Log } from "./log.js";
import { known, once, quiet, section, tag } from "./parts.js";
import { ago, capital, count, dotted, money, number, price, prose, taskUrl } from "./words.js";

const TONES = { done: "good", leased: "active", failed: "bad", cancelled: "doubt" };
const STATES = { leased: "running", open: "to come" };
const VERDICTS = { completed: ["good", "Approved"], changes: ["attention", "Asked for changes"], accepted: ["doubt", "Skipped"] };

export class TaskView {
  #log = new Log();

  constructor(watch, id) {
    this.watch = watch;
    this.id = id;
  }

  get title() {
    return known(this.watch.answers.show)?.title ?? "";
  }

  wanted() {
    const about = (verb, rest) => ({ verb: `task ${verb}`, arguments: { id: this.id, ...rest } });
    return {
      fleet: USUAL_FLEET,
      ...Object.fromEntries(["show", "options", "why", "graph"].map((it) => [it, about(it)])),
      events: about("events", { limit: 1000 }),
      logs: about("logs", { cursor: this.#log.cursor }),
    };
  }

  heard(changed) {
    const { logs, options } = this.watch.answers;
    if (changed.includes("logs") && known(logs)) this.#log.add(logs);
    if (known(options) && options.chain_id !== this.id) location.replace(taskUrl(options.chain_id));
  }

  draw() {
    const back = h("a.back", { href: "#" }, "← The fleet");
    return [back, once(this.watch.answers.show, (task) => this.#whole(task))];
  }

  drawn() {
    this.#log.fill();
    if (known(this.watch.answers.graph)) drawLinks(this.watch.answers.graph);
  }

  #whole(task) {
    const { options, why, graph: around, events, logs } = this.watch.answers;
    const log = () => (this.#log.isEmpty ? quiet("Nothing has been printed.") : this.#log.frame());
    const isAlone = known(around)?.nodes.length === 1;
    return [
      h("header.task", null,
        h("h1", { tabindex: -1 }, task.title),
        h("p.quiet", null,
          h("code", null, task.id), " ",
          dotted(task.terms.project && `project ${task.terms.project}`, task.priority && `priority ${task.priority}`, `added by ${task.creator} `),
          ago(task.created_at, this.watch.now),
        ),
      ),
      h("section.panel.standing", { key: "standing", "aria-label": "Status" }, once(options, (it) => this.#standing(task, it))),
      !isAlone && section("Around it", null, once(around, graph)),
      h("div.halves", null,
        h("div", null,
          task.body && section("Instructions", null, h("p.panel.prose.long", { tabindex: 0 }, prose(task.body))),
          section("Log", null, this.#log.isEmpty ? once(logs, log) : log()),
          section("Changes", null, changes(task)),
          section("Reviews", null, reviews(task)),
        ),
        h("div", null,
          !task.finished_at && section("Why", null, once(why, reasons)),
          section("Cost", null, cost(task.usage)),
          section("History", null, once(events, (it) => history(it, task.stages))),
        ),
      ),
    ];
  }

  #standing(task, { status, decision, actions, stage: current }) {
    const stages = task.stages.map(({ id, stage, state }) => {
      const isWaiting = state === "open" && stage === current;
      return h("li", { key: id, class: isWaiting ? "attention" : TONES[state] },
        h("strong", null, capital(stage)), h("span.quiet", null, isWaiting ? "waiting" : (STATES[state] ?? state)));
    });
    return [
      stages.length > 0 && h("ol.stages", null, stages),
      h("p.status", null, decision && kindTag(decision.kind), prose(status)),
      decision && particulars(decision),
      buttons(actions, { title: task.title, question: decision?.reason }, this.watch),
    ];
  }
}

function reasons({ reasons: own, chain_reasons: ofChain }) {
  const rows = (ofChain.length ? ofChain : own).map(({ message, mend }) =>
    h("li", null, h("p.prose", null, prose(message)), mend && quiet(mend)));
  return h("ul.panel.rows", null, rows);
}

function changes({ work, usage }) {
  const { diff, commit, branch, verified } = work;
  if (!diff && !commit && !branch) return quiet("No work has been handed in.");
  const lines = (added, removed) =>
    h("span.lines", null, h("span.added", null, `+${number(added)}`), " ", h("span.removed", null, `−${number(removed)}`));
  const where = dotted(commit && `\`${commit.slice(0, 12)}\``, branch && `\`${branch}\``, usage.pr && `pull request #${usage.pr}`);
  const isOlder = diff && commit && diff.commit !== (work.approved ?? commit);
  const unlisted = diff ? diff.files - diff.largest.length : 0;
  return h("ul.panel.rows", null,
    h("li.line", null, h("span", null, prose(where)), verified && verified === commit && tag("good", "Verified")),
    diff && h("li.line", null,
      h("strong", null, `${count(diff.files, "file")} changed`, isOlder && ` as of ${diff.commit.slice(0, 12)}`),
      lines(diff.added, diff.removed)),
    diff?.largest.map(([path, added, removed]) => h("li.line", null, h("span.path", null, path), lines(added, removed))),
    unlisted > 0 && h("li.quiet", null, `and ${count(unlisted, "smaller change")}`),
  );
}

function reviews({ id, stages, history: attempts }) {
  const own = new Set([id, ...stages.map((it) => it.id)]);
  const isReview = (it) => it.outcome === "changes" || it.outcome === "accepted" || (it.stage === "review" && it.outcome === "completed");
  const rows = attempts.filter((it) => own.has(it.task_id) && isReview(it)).reverse().map(({ agent, outcome, evidence }) =>
    h("li", null,
      h("div.line", null, h("strong", null, agent), tag(...VERDICTS[outcome])),
      evidence?.notes && h("p.prose", null, prose(evidence.notes)),
    ));
  return rows.length ? h("ul.panel.rows", null, rows) : quiet("It has had no review.");
}

function cost({ cost: total, budget, runs }) {
  const limit = budget && `Its budget is ${money(budget)}.`;
  if (!total) return quiet(`No run has reported any. ${limit ?? ""}`);
  const tokens = [["in", total.input_tokens], ["cached", total.cached_tokens], ["out", total.output_tokens]];
  return h("ul.panel.rows", null,
    h("li", null,
      h("div.line", null, h("strong.figure", null, capital(price(total))), h("span.quiet", null, limit)),
      quiet(`Tokens: ${tokens.map(([kind, n]) => `${number(n)} ${kind}`).join(", ")}`),
    ),
    runs.map((run) => h("li.line", null, h("span", null, dotted(capital(run.stage ?? "run"), run.agent)), h("span.lines", null, price(run.cost)))),
  );
}
