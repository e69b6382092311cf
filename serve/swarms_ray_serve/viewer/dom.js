// Text reaches the page only as text nodes, so no model or user can add markup to it.

export const $ = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const span = (className, ...children) => el("span", { className }, ...children);
export const count = (number) => number.toLocaleString("en-US");

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(1))} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export const dollars = (amount) => (amount === null ? "unknown" : `$${amount.toFixed(amount < 1 ? 4 : 2)}`);

export function spending({ total_tokens, cost_usd }) {
  return `${count(total_tokens)} tokens${cost_usd === null ? "" : ` · ${dollars(cost_usd)}`}`;
}

// Replacing a node loses what was typed in it, its focus, a selection and a click that is under way.
// So whatever is drawn more than once goes through the next three functions.

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setChildren(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  nodes.forEach((node, place) => {
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
  });
}

/** A function that draws JSON values into `parent`, and calls `make` only for those that are new. */
export function listIn(parent, make) {
  let nodes = new Map();
  return (values) => {
    const keyed = values.map((value) => [JSON.stringify(value), value]);
    nodes = new Map(keyed.map(([key, value]) => [key, nodes.get(key) ?? make(value)]));
    setChildren(parent, [...nodes.values()].flat());
    return [...nodes.values()];
  };
}

/** Headings, bullets, bold and code. Links and images stay text, so an answer can load nothing. */
export function formatted(text) {
  const inline = (line) =>
    line.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((part, place) => {
      if (place % 2 === 0) return part;
      return part[0] === "`" ? el("code", {}, part.slice(1, -1)) : el("strong", {}, part.slice(2, -2));
    });
  const block = el("div", { className: "prose" });
  text.split(/^```.*$/m).forEach((part, place) => {
    if (place % 2) return block.append(el("pre", {}, part.replace(/^\n|\n$/g, "")));
    for (const line of part.split("\n").filter((each) => each.trim())) {
      const [marker = ""] = line.match(/^(#{1,6}|\s{0,8}[-*]) /) ?? [];
      const className = marker && (marker[0] === "#" ? "heading" : "bullet");
      const paragraph = el("p", { className });
      for (const piece of inline(line.slice(marker.length))) paragraph.append(piece);
      block.append(paragraph);
    }
  });
  return block;
}

export function setStatus(node, status) {
  node.className = `status ${status}`;
  setText(node, status);
}
