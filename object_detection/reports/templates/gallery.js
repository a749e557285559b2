// The scored photos and their objects, under the filters.

import { Cards, fileName } from "cards.js";
import { cellOf, data, holds, photos } from "data.js";
import { addOptions, byId, counted, watch } from "dom.js";
import { chip, describe, labelMark, outcomeMark } from "scene.js";

const form = byId("filters");
const fields = form.elements;
const scored = [...photos.values()].filter((photo) => photo.number < data.scored);
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const isError = (one) => one.kind !== "found";
let stop = data.best;
/** The cell of the confusion matrix that was clicked, as {key, what}. */
let cell = null;

/** A photo's outcomes at the current threshold, errors first. */
function outcomesOf(photo) {
  const current = photo.outcomes[0].filter((one) => holds(one, stop));
  return [...current.filter(isError), ...current.filter((one) => !isError(one))];
}

/** The test of an outcome that the filters make, or null if they let everything through. */
function filter() {
  const [id, kind, size] = [Number(fields.class.value), fields.kind.value, fields.size.value];
  if (!(id || kind || size || cell)) return null;
  return (one) =>
    (!id || one.labelled === id || one.detected === id) &&
    (!kind || (kind === "error" ? isError(one) : one.kind === kind)) &&
    (!size || one.size === size) &&
    (!cell || cellOf(one) === cell.key);
}

function photoItem(photo) {
  const test = filter();
  const shown = outcomesOf(photo).filter(test ?? Boolean);
  const labels = test ? [...new Set(shown.map((one) => one.label))] : photo.labels;
  const count = (kind) => shown.filter((one) => one.kind === kind).length;
  const chips = () => data.kinds.filter(count).map((kind) => chip(kind, `${count(kind)} ${kind}`));
  return {
    photo,
    marks: [...labels.filter(Boolean).map(labelMark), ...shown.map(outcomeMark)],
    focus: [],
    title: photo.name,
    details: () => [fileName(photo.name), ...chips()],
  };
}

function cropItem(outcome) {
  const { photo } = outcome;
  const [labels, outcomes] = [photo.labels.map(labelMark), outcomesOf(photo)];
  const marks = outcomes.map(outcomeMark);
  const own = outcome.detection && labels.find((mark) => mark.shape === outcome.label);
  return {
    photo,
    marks: [...labels, ...marks],
    focus: [own, marks[outcomes.indexOf(outcome)]].filter(Boolean),
    title: `${describe(outcome)} in ${photo.name}`,
    details: () => [chip(outcome.kind, describe(outcome)), fileName(photo.name)],
  };
}

/** Errors come first: the surest wrong boxes, and then the largest missed objects. */
function badness({ kind, percent, label }) {
  if (kind === "found") return -percent;
  if (kind !== "missed") return 2 + percent;
  return 1 + ((label[2] - label[0]) * (label[3] - label[1])) / data.units ** 2;
}

const cards = new Cards("gallery", (entry) => (entry.kind ? cropItem(entry) : photoItem(entry)));

function update() {
  const [test, text] = [filter(), fields.file.value.trim().toLowerCase()];
  const groups = scored
    .filter((photo) => photo.name.toLowerCase().includes(text))
    .map((photo) => ({ photo, outcomes: outcomesOf(photo).filter(test ?? Boolean) }))
    .filter(({ outcomes }) => outcomes.length || !test);
  const isByName = fields.order.value === "name";
  for (const group of groups) group.errors = group.outcomes.filter(isError).length;
  groups.sort((a, b) => (isByName ? 0 : b.errors - a.errors) || byName(a.photo.name, b.photo.name));
  const inPhotos = counted(groups.length, "photo");
  byId("cell").hidden = !cell;
  byId("cell").textContent = cell ? `${cell.what} ✕` : "";
  if (cards.grid.classList.toggle("whole", fields.view.value === "photos")) {
    const shown = groups.map(({ photo }) => photo);
    cards.show(shown, shown.length ? inPhotos : "No photo fits these filters.");
    return;
  }
  const crops = groups.flatMap(({ outcomes }) => outcomes);
  if (!isByName) crops.sort((a, b) => badness(b) - badness(a));
  const summary = `${counted(crops.length, "object")} in ${inPhotos}`;
  cards.show(crops, crops.length ? summary : "No object fits these filters.");
}

export function updateGallery(newStop) {
  stop = newStop;
  update();
}

/** Replaces the filters, and scrolls to the objects that pass them. */
export function showObjects(wanted) {
  for (const name of ["class", "kind", "size", "file"]) fields[name].value = wanted[name] ?? "";
  fields.view.value = "crops";
  cell = wanted.cell ?? null;
  update();
  byId("photos").scrollIntoView();
  byId("photos").firstChild.focus({ preventScroll: true });
}

addOptions(fields.class, Object.entries(data.classes));
addOptions(fields.kind, data.kinds);
addOptions(fields.size, data.sizes);
byId("legend").append(chip("label", "your label"), ...data.kinds.map((kind) => chip(kind, kind)));
watch(form, update);
form.addEventListener("reset", () => {
  cell = null;
  setTimeout(update); // The fields are cleared after this event.
});
byId("cell").addEventListener("click", () => {
  cell = null;
  update();
});
