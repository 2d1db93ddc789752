// The frame around both views: signing in, the address, and whether the hub is still heard.

import { branchTag } from "./branches.js";
import { tell } from "./buttons.js";
import { draw, h } from "./dom.js";
import { FleetView } from "./fleet.js";
import { Refused, Watch, hasSession, signIn, signOut } from "./hub.js";
import { known } from "./parts.js";
import { TaskView } from "./task.js";
import { clock, dotted, prose } from "./words.js";

const TICK_MS = 1_000;
const SIGN_IN = "Run `onelane open` in a terminal. It gives you a link that signs this browser in.";

const root = document.getElementById("page");
const watch = new Watch(() => ({ decisions: fleet.wanted().decisions, ...view.wanted() }), heard);
const fleet = new FleetView(watch);
let view = fleet;
let linkFault = null;
let isArriving = false; // at a view, whose heading has yet to take the focus

function heard(changed) {
  view.heard(changed);
  render();
}

function render() {
  const waiting = !watch.trouble && known(watch.answers.decisions)?.total;
  const isRed = known(watch.answers.fleet)?.branches.some((it) => it.state === "red");
  const warning = watch.trouble && !watch.signedOut ? "Hub lost" : isRed && "Main is red";
  document.title = (waiting ? `(${waiting}) ` : "") + dotted(warning, view.title, "Onelane");
  draw(root, bar(), watch.signedOut ? signedOut() : content());
  view.drawn?.();
  if (isArriving && root.querySelector("h1")) {
    root.querySelector("h1").focus({ preventScroll: true });
    isArriving = false;
  }
}

function bar() {
  const { reader, isCurrent } = watch;
  const [tone, words] = isCurrent ? ["good", "Live"] : watch.trouble ? ["bad", "Lost"] : ["doubt", "Connecting"];
  return h("header.bar", null,
    h("a.brand", { href: "#", "aria-label": "Onelane" }, h("img", { src: "icon.svg", alt: "" }), h("span.name", null, "Onelane")),
    reader && h("span.quiet.seat", null, dotted(reader.seat, reader.tenant !== "default" && reader.tenant)),
    reader && view !== fleet && branchTag(watch),
    !watch.signedOut && h("span.pulse", { key: "pulse", class: tone }, h("span.lamp"), words),
    reader && h("button.plain", { onclick: leave, title: `Signed in with the token ${reader.token}` }, "Sign out"),
  );
}

function content() {
  const since = watch.heardAt && ` What is below is from ${clock(watch.heardAt / 1000)}.`;
  return [
    watch.trouble && h("p.lost", { role: "alert" }, h("strong", null, "This page has lost the hub. "), prose(watch.trouble), since, " It keeps trying."),
    watch.heardAt && h("main", { key: location.hash, class: !watch.isCurrent && "is-stale" }, view.draw()),
  ];
}

function signedOut() {
  const why = linkFault ?? (hasSession() ? watch.signedOut : SIGN_IN);
  return h("main.signed-out", { key: "signed out" }, h("div.panel", null, h("h1", null, "Sign in"), h("p", null, prose(why))));
}

async function leave() {
  try {
    await signOut();
    linkFault = null;
    sessionStorage.clear();
    watch.askAgain();
  } catch {
    tell("The hub did not answer, so you are still signed in.", "fault");
  }
}

async function follow() {
  const [, link] = location.hash.match(/^#sign-in=([\w-]*)/) ?? [];
  if (link !== undefined) {
    history.replaceState(null, "", location.pathname);
    linkFault = await signIn(link).then(
      () => null,
      (error) => (error instanceof Refused ? error.message : `The hub did not answer. ${SIGN_IN}`),
    );
    if (linkFault && hasSession()) tell(linkFault, "fault");
  }
  const [, id] = location.hash.match(/^#task\/([\w%.~-]+)$/) ?? [];
  view = id ? new TaskView(watch, new URLSearchParams(`id=${id}`).get("id")) : fleet;
  watch.forget("show", "options", "why", "graph", "events", "logs");
}

addEventListener("hashchange", async () => {
  await follow();
  isArriving = true;
  render();
  scrollTo(0, 0);
});
addEventListener("resize", render);
addEventListener("storage", () => watch.askAgain()); // another tab has signed in or out
document.addEventListener("visibilitychange", () => {
  watch.askAgain();
  render();
});
setInterval(render, TICK_MS);
await follow();
watch.run();
