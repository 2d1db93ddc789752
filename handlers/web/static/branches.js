// How main stands. While the hub is lost it is unknown, whatever was last heard.

import { h } from "./dom.js";
import { known, tag } from "./parts.js";
import { capital, duration, prose } from "./words.js";

const TONES = { green: "good", red: "bad", unknown: "doubt" };
const MOST_GREEN = 3;

function branchesOf(watch) {
  const { fleet } = watch.answers;
  if (watch.isCurrent && known(fleet)) return fleet.branches;
  const words = watch.isCurrent && fleet ? fleet.error.message : "Hold until this page hears from the hub.";
  return [{ state: "unknown", words }];
}

// A caveat says that the hub's own reading of GitHub may be old, or partial.
const isInDoubt = ({ state, caveat }) => state === "green" && caveat;
const toneOf = (branch) => (isInDoubt(branch) ? "attention" : TONES[branch.state]);

function headline(branch) {
  const name = branch.name && branch.name !== "main" ? branch.name : "Main";
  return isInDoubt(branch) ? `${name} seems green` : `${name} is ${branch.state}`;
}

export function branchTag(watch) {
  const [worst] = branchesOf(watch);
  return worst && tag(toneOf(worst), headline(worst));
}

export function branchBanners(watch) {
  const branches = branchesOf(watch);
  const green = branches.filter((it) => it.state === "green" && !it.caveat);
  const banners = (green.length > MOST_GREEN ? branches.filter((it) => !green.includes(it)) : branches).map((it) =>
    banner(toneOf(it), headline(it), [it.repository, it.since && `for ${duration(watch.now - it.since)}`],
      h("p.prose", null, prose(it.words.replace(/^Main is green: (.)/, (_, next) => capital(next)))),
      it.caveat && h("p.prose", null, prose(it.caveat)),
      it.cause && h("div.prose.cause", null, prose(it.cause)),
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
