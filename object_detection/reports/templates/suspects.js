// The labels to check, which the user ticks and saves as CSV.

import { Cards, fileName } from "cards.js";
import { className, data, photos } from "data.js";
import { addOptions, byId, counted, element, watch } from "dom.js";
import { chip, labelMark, rectangle } from "scene.js";

const KINDS = {
  "wrong class": "wrong class",
  "missing box": "background",
  "fits nothing": "missed",
};
const HEADER = "photo,label_file,split,problem,labelled,looks_like,score,xmin,ymin,xmax,ymax";
const BYTE_ORDER_MARK = "\ufeff"; // Without it, Excel does not read UTF-8.

const fields = byId("suspect-filters").elements;
const suspects = data.suspects.map((one) => ({ ...one, photo: photos.get(one.photo) }));
const ticked = new Set();
const storageKey = `object-detection ticks ${data.suspectsDigest}`;

/** Runs `action` on the browser's storage, which a sandboxed frame or a setting may forbid. */
function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    // The ticks then last until the page is closed.
  }
}

function showTicks() {
  for (const box of document.querySelectorAll("[data-suspect]")) {
    box.checked = ticked.has(Number(box.dataset.suspect));
  }
  byId("save").textContent = `Save ${ticked.size} ticked as CSV`;
  byId("save").disabled = !ticked.size;
}

function tick(chosen, isTicked) {
  for (const one of chosen) ticked[isTicked ? "add" : "delete"](suspects.indexOf(one));
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify([...ticked])));
  showTicks();
}

function checkbox(suspect, text) {
  const index = suspects.indexOf(suspect);
  const change = (event) => tick([suspect], event.target.checked);
  const box = element("input", { type: "checkbox", "data-suspect": index, change });
  box.checked = ticked.has(index);
  return element("label", { class: "tick" }, box, ` ${text}`);
}

function sentence({ problem, label, detection, percent }) {
  const guess = detection && `${className(detection[4])} (${percent}%)`;
  if (problem === "missing box") return `Looks like ${guess}, but has no label`;
  const labelled = `Labelled ${className(label[4])}`;
  if (problem === "wrong class") return `${labelled}, but looks like ${guess}`;
  return `${labelled}, but the model sees ${guess ? "it elsewhere" : "nothing here"}`;
}

function item(suspect) {
  const { photo, problem, label, detection, percent } = suspect;
  const isOwn = (shape) => label && String(shape.slice(0, 5)) === String(label);
  const others = photo.labels.filter((shape) => !isOwn(shape)).map(labelMark);
  const focus = label ? [{ ...labelMark(label), text: `labelled ${className(label[4])}` }] : [];
  if (problem === "fits nothing") focus[0].kind = KINDS[problem];
  if (detection) {
    const kind = problem === "wrong class" ? problem : "background";
    focus.push({
      shape: detection,
      kind,
      text: `looks like ${className(detection[4])} ${percent}%`,
    });
  }
  const words = () => chip(KINDS[problem], sentence(suspect));
  const lastPart = (path) => path.split(/[\\/]/).at(-1);
  const line = (name, path) => element("p", { class: "note" }, `${name}: ${path}`);
  return {
    photo,
    marks: [...others, ...focus],
    focus,
    title: `${problem} in ${photo.name}`,
    details: () => [
      checkbox(suspect, problem),
      words(),
      ...[photo.path, photo.labelFile].map((path) => fileName(lastPart(path), path)),
    ],
    note: () => [
      words(),
      checkbox(suspect, "Needs mending (Space)"),
      line(`Photo (${photo.split})`, photo.path),
      line("Label file", photo.labelFile),
    ],
  };
}

/** Quotes text. An apostrophe keeps a spreadsheet from running it as a formula. */
function csvText(text) {
  return `"${text.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

function csvRow({ photo, problem, label, detection, percent }) {
  const { x, y, width, height } = rectangle(photo, label ?? detection);
  const names = [label, detection].map((shape) => (shape ? className(shape[4]) : ""));
  const texts = [photo.path, photo.labelFile, photo.split, problem, ...names].map(csvText);
  const corners = [x, y, x + width, y + height].map(Math.round);
  return [...texts, detection ? percent / 100 : "", ...corners].join(",");
}

function save() {
  const rows = suspects.filter((_, index) => ticked.has(index)).map(csvRow);
  const text = `${BYTE_ORDER_MARK}${[HEADER, ...rows].join("\r\n")}\r\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: "labels_to_check.csv" }).click();
}

const cards = new Cards("suspects", item);

function update() {
  const [problem, split] = [fields.problem.value, fields.split.value];
  const shown = suspects.filter(
    (one) => (!problem || one.problem === problem) && (!split || one.photo.split === split),
  );
  cards.show(shown, shown.length ? counted(shown.length, "suspect") : "There is none.");
}

addOptions(fields.problem, Object.keys(KINDS));
addOptions(fields.split, new Set(suspects.map((one) => one.photo.split)));
watch(byId("suspect-filters"), update);
byId("tick-shown").addEventListener("click", () => tick(cards.shown, true));
byId("untick").addEventListener("click", () => tick(suspects, false));
byId("save").addEventListener("click", save);
withStorage((storage) => {
  for (const index of JSON.parse(storage.getItem(storageKey)) ?? []) ticked.add(index);
});
update();
showTicks();
