// What was said and done, in order.

import { count, duration, el, formatted, setChildren, span, spending } from "./dom.js";

const MOST_ENTRIES = 300;
const entries = new WeakMap();

export function drawActivity(root, items) {
  const told = items.filter((item) => item.kind !== "model" || item.text || item.end === null);
  const shown = told.slice(-MOST_ENTRIES).map(entryOf);
  if (told.length > shown.length) {
    shown.unshift(el("li", { className: "muted" }, `${count(told.length - shown.length)} earlier entries are not shown.`));
  }
  const wasAtTheEnd = root.scrollHeight - root.scrollTop - root.clientHeight < 40;
  setChildren(root, shown);
  if (wasAtTheEnd && items.some((item) => item.end === null)) root.scrollTop = root.scrollHeight;
}

export function reveal(item) {
  const node = entries.get(item)?.node;
  node?.scrollIntoView({ block: "nearest" });
  node?.animate({ backgroundColor: ["#4f5bd540", "transparent"] }, 1200);
}

function entryOf(item) {
  const entry = entries.get(item) ?? { node: el("li", { className: `${item.kind} hue-${item.lane.number % 8}` }) };
  if (entry.version !== item.version) {
    const [what, ...body] = described(item);
    const facts = [item.end > item.start && duration(item.end - item.start), item.usage && spending(item.usage)];
    const heading = el("header", {},
      el("i", { className: "dot" }), el("strong", {}, item.lane.name), span("what", what),
      span("facts", facts.filter(Boolean).join(" · ")));
    entry.node.replaceChildren(heading, ...body.filter(Boolean));
    entry.version = item.version;
    entries.set(item, entry);
  }
  return entry.node;
}

function described(item) {
  const plain = (text, className = "") => text && el("pre", { className }, text);
  switch (item.kind) {
    case "model":
      return [
        item.withdrawn ? "broke off" : item.end === null ? "is answering…" : (item.model ?? ""),
        /^\s*[{[]/.test(item.text) ? plain(item.text) : formatted(item.text),
      ];
    case "tool":
      return [`calls ${item.tool}`, plain(item.arguments !== "{}" && item.arguments), plain(item.text, item.failed ? "bad" : "result")];
    case "handoff":
      return [`hands off to ${item.target}`];
    case "approval":
      return [`needs approval for ${item.tool}`];
    case "retry":
      return [`tries again in ${duration(item.wait)}`, plain(item.text, "warn")];
    default:
      return ["failed", plain(item.text, "bad")];
  }
}
