// Elements from plain values. A string child is always a text node, so no text of a user's is ever markup.

function build(element, properties, children) {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value === undefined || value === null || value === false) continue;
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** `h("p.note.small", {title}, ...children)`. Children may be nested lists; false, null and undefined are skipped. */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  return build(element, properties, children);
}

export function svg(tag, properties, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

/** Redraws without throwing a keyboard user back to the top of the page. */
export function keepingFocus(element, content) {
  const controls = () => [...element.querySelectorAll("a, button, input, select")];
  const place = controls().indexOf(document.activeElement);
  fill(element, content);
  controls()[place]?.focus({ preventScroll: true });
}

export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child !== false && child !== null && child !== undefined);
  element.replaceChildren(...shown);
  return element;
}
