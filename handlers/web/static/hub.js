// Talking to the hub: the session, and a watch on the answers that the page is showing.

import { names } from "./dom.js";

const STORED = `onelane session ${location.pathname}`;
const SILENCE_MS = 9_000; // the hub answers a watch within 4 s
const PRESS_MS = 30_000;
const BETWEEN_MS = 200;
const RETRY_MS = 1_000;
const HIDDEN_MS = 20_000;

export class Refused extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

async function call(name, body, signal = AbortSignal.timeout(PRESS_MS)) {
  const response = await fetch(name, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Onelane-Session": localStorage.getItem(STORED) ?? "" },
    body: JSON.stringify(body),
    signal,
  });
  const answer = await response.json();
  if (response.ok) return answer;
  throw answer.error?.code ? new Refused(answer.error) : new Error(`HTTP ${response.status}`);
}

export const hasSession = () => localStorage.getItem(STORED) !== null;
export const press = (button, answers) => call("press", { button, answers });

export async function signIn(link) {
  localStorage.setItem(STORED, (await call("sign-in", { link })).session);
}

export async function signOut() {
  await call("sign-out", {});
  localStorage.removeItem(STORED);
}

export class Watch {
  answers = {};
  reader = null;
  heardAt = null;
  trouble = null; // why the last request failed
  signedOut = null; // the hub's words
  #marks = {};
  #skew = 0;
  #interrupt = new AbortController();

  // `wanted()` names the verbs to watch, and `heard(changed)` follows each request.
  constructor(wanted, heard) {
    this.wanted = wanted;
    this.heard = heard;
  }

  get isCurrent() {
    return this.heardAt !== null && this.trouble === null && Date.now() - this.heardAt < SILENCE_MS;
  }

  // By the hub's clock, in seconds. It stands still while the hub is lost.
  get now() {
    return ((this.isCurrent ? Date.now() : this.heardAt) + this.#skew) / 1000;
  }

  askAgain() {
    this.#interrupt.abort();
  }

  forget(...names) {
    for (const name of names) {
      delete this.answers[name];
      delete this.#marks[name];
    }
    this.askAgain();
  }

  async run() {
    for (;;) {
      const { signal } = (this.#interrupt = new AbortController());
      const changed = await this.#ask(signal);
      if (signal.aborted) continue;
      this.heard(changed);
      const hasMore = changed.some((name) => this.answers[name]?.more);
      const pause = this.trouble ? RETRY_MS : hasMore ? 0 : BETWEEN_MS;
      await sleep(document.hidden || this.signedOut ? HIDDEN_MS : pause, signal);
    }
  }

  async #ask(signal) {
    const parts = Object.entries(this.wanted()).map(([name, it]) => [name, { ...it, seen: this.#marks[name] }]);
    // A browser has few connections to one host, so a hidden tab does not hold one.
    const watch = { parts: Object.fromEntries(parts), wait: this.isCurrent && !document.hidden };
    const askedAt = Date.now();
    try {
      const news = await call("watch", watch, AbortSignal.any([signal, AbortSignal.timeout(SILENCE_MS)]));
      if (signal.aborted) return [];
      for (const [name, { mark, answer }] of Object.entries(news.parts)) {
        this.#marks[name] = mark;
        this.answers[name] = answer;
      }
      for (const [user, name] of Object.entries(news.names)) names.set(user, name);
      // An answer that waited out the machine's sleep is as old as its question.
      this.heardAt = Date.now() - askedAt > SILENCE_MS ? askedAt : Date.now();
      this.#skew = news.now * 1000 - this.heardAt;
      this.reader = news.reader;
      this.trouble = this.signedOut = null;
      return Object.keys(news.parts);
    } catch (error) {
      if (signal.aborted) return [];
      this.trouble = error instanceof Refused ? error.message : "It does not answer.";
      if (error.code === "unauthorized") {
        this.signedOut = error.message;
        this.answers = {};
        this.#marks = {};
        this.reader = null;
      }
      return [];
    }
  }
}

function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", resolve);
  });
}
