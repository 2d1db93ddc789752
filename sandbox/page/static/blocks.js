// Block Kit and Slack's markup, as DOM nodes. No string is ever parsed as HTML.

export const names = {};

const MARKUP =
  /```([^]+?)```|`([^`\n]+)`|<([^<>]+)>|(?<!\w)\*([^*\n]+)\*(?!\w)|(?<!\w)_([^_\n]+)_(?!\w)|:([a-z_]+):/g;
const DOTS = /^(?:large_)?(red|green|orange|yellow|blue|purple|white|black)_circle$/;
const SIGNS = {
  warning: "⚠",
  rotating_light: "⚠",
  white_check_mark: "✓",
  question: "?",
  x: "✗",
  arrow_forward: "▸",
  no_entry_sign: "⊘",
};

export function el(spec, properties, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const clock = (seconds) =>
  new Date(seconds * 1000).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

const unescaped = (text) =>
  text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

export const markup = (text) =>
  text.split(/((?:^(?:>|&gt;).*\n?)+)/m).flatMap((part, i) =>
    i % 2 ? el("blockquote", {}, inline(part.replace(/^(?:>|&gt;) ?/gm, "").trimEnd())) : inline(part),
  );

function inline(text) {
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(MARKUP)) {
    nodes.push(unescaped(text.slice(end, match.index)), marked(match));
    end = match.index + match[0].length;
  }
  return [...nodes, unescaped(text.slice(end))];
}

function marked([whole, fenced, code, tagged, bold, italic, emoji]) {
  if (fenced || code) {
    const parts = (fenced || code).split(/<([^<>]+)>/);
    return el(fenced ? "pre" : "code", {}, parts.map((it, i) => (i % 2 ? tag(it) : unescaped(it))));
  }
  if (tagged) return tag(tagged);
  if (bold || italic) return el(bold ? "b" : "i", {}, inline(bold || italic));
  if (DOTS.test(emoji)) return el(`span.dot.${emoji.match(DOTS)[1]}`);
  return Object.hasOwn(SIGNS, emoji) ? el(`span.sign.${emoji}`, {}, SIGNS[emoji]) : whole;
}

function tag(inside) {
  const [target, label] = inside.split(/\|(.*)/s).map(unescaped);
  if (target.startsWith("!date^")) return clock(target.split("^")[1]);
  if (target[0] === "@") return el("span.mention", {}, `@${names[target.slice(1)] ?? label}`);
  // The stand-ins serve no pages, so a link only shows where it would lead.
  return el("span.link", { title: target }, label ?? target);
}

const words = (text) => (text.type === "mrkdwn" ? markup(text.text) : [text.text]);

// `hooks.press(button)` is called for a click, and `hooks.input(block)` draws a form's field.
export function block(it, hooks) {
  const button = (element) =>
    el(
      element.style ? `button.${element.style}` : "button",
      { type: "button", onclick: () => hooks.press(element) },
      element.text.text,
    );
  switch (it.type) {
    case "header":
      return el("h3", {}, it.text.text);
    case "divider":
      return el("hr");
    case "context":
      return el("div.context.text", {}, it.elements.flatMap(words));
    case "actions":
      return el("div.row", {}, it.elements.map(button));
    case "input":
      return hooks.input(it);
    case "section":
      return el(
        "div.section",
        {},
        it.text && el("div.text", {}, words(it.text)),
        it.fields && el("div.fields", {}, it.fields.map((each) => el("div.text", {}, words(each)))),
        it.accessory && button(it.accessory),
      );
    default:
      return el("div.context", {}, `The sandbox cannot draw a block of type ${it.type}.`);
  }
}
