// Fills the tables of errors, classes and confusions for a threshold.

import { cellOf, className, holds, tallies } from "data.js";
import { button, byId } from "dom.js";
import { chip } from "scene.js";

const isObject = (one) => one.kind !== "duplicate" && one.kind !== "background";

/** Sums the tallies that hold at a threshold, under each key that a table asks for. */
function sums(stop) {
  const totals = new Map();
  for (const one of tallies.filter((tally) => holds(tally, stop))) {
    const keys = [`${one.kind}/`, `${one.kind}/${one.size}`, `cell ${cellOf(one)}`];
    if (isObject(one)) keys.push("objects/", `objects/${one.size}`, `objects of ${one.labelled}`);
    if (one.kind !== "missed") keys.push("boxes", `boxes of ${one.detected}`);
    for (const key of keys) totals.set(key, (totals.get(key) ?? 0) + one.count);
  }
  return (key) => totals.get(key) ?? 0;
}

function percent(part, all) {
  return `${Math.floor((100 * part) / Math.max(all, 1) + 0.5 + 1e-9)}%`;
}

function cells(selector) {
  return document.querySelectorAll(selector);
}

/** `show` takes the filter that a clicked number stands for. */
export function updateTables(stop, show) {
  const sum = sums(stop);
  const link = (text, what, filter) =>
    button({ class: "link", title: `Show ${what}`, click: () => show(filter) }, String(text));
  byId("precision").textContent = percent(sum("found/"), sum("boxes"));
  byId("recall").textContent = percent(sum("found/"), sum("objects/"));
  for (const cell of cells("#error-table td")) {
    const { kind, size } = cell.dataset;
    const [count, objects] = [sum(`${kind}/${size}`), sum(`objects/${size}`)];
    const text = kind === "found" ? `${count} of ${objects}` : count;
    cell.replaceChildren(count ? link(text, "these objects", { kind, size }) : text);
  }
  for (const row of cells("#class-table [data-class]")) {
    const id = Number(row.dataset.class);
    const figure = (name) => row.querySelector(`[data-figure="${name}"]`);
    const found = sum(`cell ${id} ${id}`);
    row.firstChild.replaceChildren(link(className(id), "this class", { class: id }));
    figure("precision").textContent = percent(found, sum(`boxes of ${id}`));
    figure("recall").textContent = percent(found, sum(`objects of ${id}`));
  }
  for (const cell of cells("#matrix td")) {
    const pair = [cell.dataset.labelled, cell.dataset.detected].map(Number);
    const count = sum(`cell ${pair.join(" ")}`);
    const what = `labelled ${className(pair[0])}, detected ${className(pair[1])}`;
    cell.replaceChildren(count ? link(count, what, { cell: { key: pair.join(" "), what } }) : "");
  }
}

for (const heading of cells("#error-table [data-key]")) {
  heading.prepend(chip(heading.dataset.key, heading.firstChild));
}
