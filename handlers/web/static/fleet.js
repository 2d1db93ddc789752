// The whole fleet: main, what needs a person, the work, the agents and the plots.

import { branchBanners } from "./branches.js";
import { decisionCard, kindTag, projectCard } from "./decisions.js";
import { h } from "./dom.js";
import { known, once, quiet, section, tag } from "./parts.js";
import { plots } from "./plots.js";
import { ago, capital, count, dotted, duration, number, price, prose, taskUrl } from "./words.js";

export const USUAL_FLEET = { verb: "fleet", arguments: { limit: 6 } };

const COLUMNS = { author: "Writing", review: "In review", integrate: "Landing queue" };
const AGENT_TONES = { working: "active", resting: "attention", unhealthy: "bad", silent: "doubt" };
const SPANS = { 1: "24 hours", 14: "14 days", 90: "90 days" };
const FINISHED_SHOWN = 5;
const LONGEST_LIST = 250;
const NONE = { total: 0, tasks: [] };

export class FleetView {
  title = "";
  #limits = { fleet: USUAL_FLEET.arguments.limit, decisions: 6 };
  #days = 14;
  #zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

  constructor(watch) {
    this.watch = watch;
  }

  wanted() {
    return {
      fleet: { verb: "fleet", arguments: { limit: this.#limits.fleet } },
      decisions: { verb: "task decisions", arguments: { limit: this.#limits.decisions } },
      alarms: { verb: "alarms" },
      trends: { verb: "trends", arguments: { days: this.#days, zone: this.#zone } },
    };
  }

  heard() {
    // The hub's machine may not know the browser's name for its zone.
    if (this.watch.answers.trends?.error?.code === "invalid" && this.#zone !== "UTC") {
      this.#zone = "UTC";
      this.watch.forget("trends");
    }
  }

  draw() {
    const { fleet, trends } = this.watch.answers;
    const agents = Object.entries(known(fleet)?.agents_by_status ?? {}).map(([status, n]) => `${number(n)} ${status}`);
    return [
      h("h1.unseen", { tabindex: -1 }, "The fleet"),
      branchBanners(this.watch),
      this.#needs(),
      section("Work", null, once(fleet, (it) => this.#board(it))),
      section("Agents", h("span.quiet", null, dotted(...agents)), once(fleet, (it) => this.#agents(it))),
      section("Trends", this.#spans(), once(trends, plots)),
    ];
  }

  #needs() {
    const { decisions, alarms } = this.watch.answers;
    const ringing = known(alarms)?.alarms ?? [];
    const total = (known(decisions)?.total ?? 0) + (known(alarms)?.total ?? 0);
    const list = (it) => {
      const cards = [
        ...it.projects.map((spent) => projectCard(spent, this.watch)),
        ...it.decisions.map((decision) => decisionCard(decision, this.watch)),
      ];
      if (!total) return quiet("Nothing is waiting for anybody.");
      const more = this.#more("decisions", it.total - cards.length, "task decisions");
      return [h("ul.decisions", null, cards, ringing.map((alarm) => alarmCard(alarm, this.watch))), more];
    };
    return section("Needs a person", total > 0 && tag("attention", number(total)), once(decisions, list));
  }

  #board({ stages, finished }) {
    if (!stages.length && !finished.length) return quiet('There is none. `onelane task add "Fix the login test"` adds some.');
    const of = (name) => stages.find((it) => it.stage === name) ?? { running: NONE, queued: NONE, waiting: NONE };
    const whole = (name) => [of(name).running, of(name).queued, of(name).waiting];
    const others = stages.filter((it) => !COLUMNS[it.stage]).map((it) => it.stage);
    const { now } = this.watch;
    return h("div.board", null,
      this.#column("Waiting", [of("author").queued, of("author").waiting]),
      this.#column(COLUMNS.author, [of("author").running]),
      ["review", ...others, "integrate"].map((it) => this.#column(COLUMNS[it] ?? capital(it), whole(it))),
      column("Finished", null, finished.slice(0, FINISHED_SHOWN).map((it) => finishedCard(it, now))),
    );
  }

  #column(title, groups) {
    const total = groups.reduce((sum, it) => sum + it.total, 0);
    const tasks = groups.flatMap((it) => it.tasks).slice(0, this.#limits.fleet);
    const cards = tasks.map((it) => workCard(it, this.watch.now));
    return column(title, total, cards, this.#more("fleet", total - tasks.length, "task list"));
  }

  #agents({ agents, agents_by_status: counts }) {
    if (!agents.length) return quiet("No agent has joined. `onelane up` starts some.");
    const total = Object.values(counts).reduce((sum, n) => sum + n, 0);
    const rows = agents.map((it) => agentRow(it, this.watch.now));
    return [h("ul.panel.agents", null, rows), this.#more("fleet", total - agents.length, "agent list")];
  }

  #more(list, hidden, verb) {
    if (hidden <= 0) return null;
    if (this.#limits[list] >= LONGEST_LIST) return quiet(`\`onelane ${verb}\` has the other ${number(hidden)}.`);
    const onclick = () => {
      this.#limits[list] = Math.min(this.#limits[list] * 4, LONGEST_LIST);
      this.watch.askAgain();
    };
    return h("button.plain.more", { onclick }, `${number(hidden)} more`);
  }

  #spans() {
    const choice = ([days, words]) => {
      const onclick = () => {
        this.#days = Number(days);
        this.watch.askAgain();
      };
      return h("button", { onclick, "aria-pressed": String(this.#days === Number(days)) }, words);
    };
    return h("div.choices", null, Object.entries(SPANS).map(choice));
  }
}

function column(title, total, cards, more) {
  return h("div.column", { key: title, role: "group", "aria-label": title },
    h("h3", null, title, total !== null && h("span.quiet", null, number(total))),
    h("ul", null, cards),
    more,
  );
}

function card({ id, title }, tone, ...content) {
  const link = h("a.card", { href: taskUrl(id), class: tone, "data-place": `card ${id}` }, h("span.title", null, title), content);
  return h("li", { key: id }, link);
}

function workCard(task, now) {
  const isRunning = task.standing === "running";
  const standing = isRunning ? task.agent : capital(task.standing);
  return card(task, task.agent && "active",
    task.activity && h("span.activity", null, task.activity),
    h("span.meta", null,
      task.place && tag("active", `#${task.place}`),
      task.decision && kindTag(task.decision),
      !task.decision && h("span", null, dotted(standing, task.agent && duration(now - task.since))),
      task.round > 0 && tag("", `round ${task.round + 1}`),
    ),
  );
}

function finishedCard(task, now) {
  const ending = task.state === "failed" ? tag("bad", "Failed") : tag("good", task.landed ? "Landed" : "Done");
  return card(task, null, h("span.meta", null, ending, ago(task.finished_at, now)));
}

function alarmCard(alarm, watch) {
  return h("li.panel.decision", { key: `alarm ${alarm.name}` },
    h("div.line", null, tag("bad", "Alarm"), h("span.quiet", null, ago(alarm.raised_at, watch.now))),
    h("h3", null, alarm.name),
    h("p.prose", null, prose(alarm.text)),
  );
}

function agentRow(agent, now) {
  const runs = agent.runs.map((run) =>
    h("p.run", { key: run.id },
      h("a", { href: taskUrl(run.id) }, run.title),
      run.activity && h("span.activity", null, run.activity),
    ));
  const others = agent.load - runs.length;
  const cost = agent.cost_today && price(agent.cost_today);
  return h("li", { key: agent.name },
    h("div.who", null, h("strong", null, agent.name), h("span.quiet", null, agent.can)),
    tag(AGENT_TONES[agent.status] ?? "", capital(agent.status)),
    h("div.doing", null,
      runs,
      others > 0 && quiet(`and ${count(others, "other task")}`),
      agent.why && h("p.quiet", null, prose(agent.why), agent.seen_at && [" Last heard ", ago(agent.seen_at, now), "."]),
    ),
    h("span.quiet.cost", null, cost && (cost === "unknown" ? "cost unknown" : `${cost} today`)),
  );
}
