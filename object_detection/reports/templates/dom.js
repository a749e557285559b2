// Builds elements. Children are appended as nodes or text, so no name is ever read as HTML.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

/** An HTML element. An attribute that is a function listens to the event of its name. */
export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svgElement(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(attributes, ...children) {
  return element("button", { type: "button", ...attributes }, ...children);
}

export function byId(id) {
  return document.getElementById(id);
}

/** Adds an option for each [value, text], or for each text that is its own value. */
export function addOptions(select, options) {
  for (const one of options) {
    const [value, text] = Array.isArray(one) ? one : [one, one];
    select.add(new Option(text, value));
  }
}

/** Calls `update` whenever a field of the form changes, and keeps Enter from reloading the page. */
export function watch(form, update) {
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
