// How main stands. While the hub is lost it is unknown, whatever was last heard.

import { buttons } from "./buttons.js";
import { h } from "./dom.js";
import { known, tag } from "./parts.js";
import { capital, duration, prose } from "./words.js";

const TONES = { green: "attention", red: "bad", unknown: "doubt" };
const MOST_GREEN = 3;

function branchesOf(watch) {
  const { fleet } = watch.answers;
  if (watch.isCurrent && known(fleet)) return fleet.branches;
  const words = watch.isCurrent && fleet ? fleet.error.message : "Hold until this page hears from the hub.";
  return [{ state: "unknown", words }];
}

// A caveat says that the hub's own reading of GitHub may be old, or partial.
const isClear = ({ state, caveat, blocker }) => state === "green" && !caveat && !blocker;
const toneOf = (branch) => (isClear(branch) ? "good" : TONES[branch.state]);

function headline({ name, state, caveat, blocker }) {
  if (state === "green" && blocker) return "Merges are on hold";
  const branch = name && name !== "main" ? name : "Main";
  return state === "green" && caveat ? `${branch} seems green` : `${branch} is ${state}`;
}

// Without its opening, where that only repeats the headline.
function detail({ words }) {
  return words.replace(/^(?:Main is green|Merges are on hold)[:.] (.)/, (_, next) => capital(next));
}

export function branchTag(watch) {
  const branches = branchesOf(watch);
  const worst = branches.find((it) => !isClear(it)) ?? branches[0];
  return worst && tag(toneOf(worst), headline(worst));
}

export function branchBanners(watch) {
  const branches = branchesOf(watch);
  const green = branches.filter(isClear);
  const banners = (green.length > MOST_GREEN ? branches.filter((it) => !green.includes(it)) : branches).map((it) =>
    banner(toneOf(it), headline(it), [it.repository, it.since && `for ${duration(watch.now - it.since)}`],
      h("p.prose", null, prose(detail(it))),
      it.caveat && h("p.prose", null, prose(it.caveat)),
      it.cause && h("div.prose.cause", null, prose(it.cause)),
      watch.reader?.is_admin && it.admin_actions?.length > 0 && buttons(it.admin_actions, { title: headline(it) }, watch),
    ));
  if (green.length > MOST_GREEN) {
    banners.push(banner("good", `${green.length} branches are green`, [], h("p", null, green.map((it) => it.repository).join(", "))));
  }
  for (const it of known(watch.answers.fleet)?.blockers ?? []) {
    banners.push(banner("attention", `Blocked by ${it.key}`, [`for ${duration(watch.now - it.since)}`], h("p.prose", null, prose(it.words))));
  }
  return h("section.banners", { key: "main", "aria-label": "Main" }, banners);
}

function banner(tone, title, asides, ...content) {
  const heading = h("div.line", null, h("h2", null, title), asides.map((it) => it && h("span.quiet", null, it)));
  return h("div.banner", { class: tone }, h("span.lamp"), h("div", null, heading, content));
}
