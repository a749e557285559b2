// The page of several runs: the objects that one model finds and another misses.

import { Cards, fileName } from "cards.js";
import { className, data, photos } from "data.js";
import { addOptions, byId, counted, watch } from "dom.js";
import { chip, labelMark, outcomeMark } from "scene.js";

const fields = byId("filters").elements;

function item({ photo, label, models }) {
  const isAbout = (one) => one.label === label && one.kind !== "duplicate";
  const marks = models.map((model) => {
    const mark = outcomeMark(photo.outcomes[model].find(isAbout));
    return { ...mark, text: `${data.models[model]}: ${mark.text}` };
  });
  const labels = photo.labels.map(labelMark);
  return {
    photo,
    marks: [...labels, ...marks],
    focus: marks,
    title: `${className(label[4])} in ${photo.name}`,
    details: () => [...marks.map((mark) => chip(mark.kind, mark.text)), fileName(photo.name)],
  };
}

const cards = new Cards("gallery", item);

function update() {
  const { models, objects } = data.pairs[fields.pair.value];
  const id = Number(fields.class.value);
  const shown = objects
    .filter(([number]) => photos.has(number))
    .map(([number, row]) => ({ photo: photos.get(number), row }))
    .map(({ photo, row }) => ({ photo, label: photo.labels[row], models }))
    .filter(({ label }) => !id || label[4] === id);
  cards.show(shown, counted(shown.length, "object"));
}

const describePair = ({ models: [finder, other] }) =>
  `found by ${data.models[finder]}, not by ${data.models[other]}`;
addOptions(
  fields.pair,
  data.pairs.map((pair, index) => [index, describePair(pair)]),
);
addOptions(fields.class, Object.entries(data.classes));
watch(byId("filters"), update);
update();
document.body.classList.add("ready");
