// Building elements, and changing those on the page in place, so that focus, selections and
// scrolling outlive an update. A string can only ever become a text node.

const SVG = new Set(["svg", "g", "rect", "path", "title"]);
const VERBATIM = new Set(["pre", "code", "textarea"]);

// People are stored as Slack's ids. These are their names, as far as the hub has told them.
export const names = new Map();
const named = (child) =>
  typeof child === "string" ? child.replace(/@([UW][A-Z0-9]+)\b/g, (id, user) => (names.has(user) ? `@${names.get(user)}` : id)) : child;

// `selector` is a tag with any classes, such as "li.card". `key` names an element among its siblings.
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element[name] = value;
    else if (isShown(value)) element.setAttribute(name === "key" ? "data-key" : name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  const shown = children.flat(Infinity).filter(isShown);
  element.append(...(VERBATIM.has(tag) ? shown : shown.map(named)));
  return element;
}

export function draw(root, ...children) {
  const focused = document.activeElement;
  patchChildren(root, h("div", null, children));
  if (document.activeElement !== focused) {
    // Moving an element blurs it, and a task that changes its column is a new element.
    const twin = () => [...root.querySelectorAll("[data-place]")].find((it) => it.dataset.place === focused.dataset.place);
    (focused.isConnected ? focused : twin())?.focus({ preventScroll: true });
  }
}

function isShown(value) {
  return value !== null && value !== undefined && value !== false && value !== "";
}

function identity(node) {
  return `${node.nodeName}/${node.dataset?.key ?? ""}`;
}

function patchChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const children = [...wanted.childNodes].map((fresh) => {
    const old = spare.get(identity(fresh))?.shift();
    return old ? patch(old, fresh) : fresh;
  });
  for (const gone of [...spare.values()].flat()) gone.remove();
  children.forEach((child, at) => {
    if (parent.childNodes[at] !== child) parent.insertBefore(child, parent.childNodes[at] ?? null);
  });
}

function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (!fresh.data.startsWith(old.data)) old.data = fresh.data;
    else if (fresh.length > old.length) old.appendData(fresh.data.slice(old.length));
    return old;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = fresh.onclick;
  if (!old.hasAttribute("data-drawn-later")) patchChildren(old, fresh);
  return old;
}
