// Draws a photo, or a part of it, with marks over it.
//
// A shape is [top, left, bottom, right] in data.units of the photo, then a class id, and then the
// SVG path of a mask's outline if there is one. A mark is {shape, kind, text, isLabel}. A view is
// {x, y, width, height} in the photo's pixels.

import { className, data, picture } from "data.js";
import { element, svgElement } from "dom.js";

/** Each kind also has its own colour and line in page.css. */
const SYMBOLS = {
  found: "✓",
  missed: "?",
  "wrong class": "≠",
  "loose box": "~",
  duplicate: "=",
  background: "+",
  label: "□",
};
const FONT_PIXELS = 13;
const PIXELS_PER_SYMBOL = 25;
const CROP_MARGIN = 2;
const LEAST_CROP_PIXELS = 48;

/** A kind's symbol in its colour, followed by some text. */
export function chip(kind, ...text) {
  const symbol = element("i", { "data-mark": kind, "aria-hidden": true }, SYMBOLS[kind]);
  return element("span", { class: "chip" }, symbol, element("span", {}, ...text));
}

export function labelMark(shape) {
  return { shape, kind: "label", text: className(shape[4]), isLabel: true };
}

export function describe(one) {
  if (one.kind === "missed") return `missed ${className(one.labelled)}`;
  const guess = `${className(one.detected)} ${one.percent}%`;
  if (one.kind === "found") return guess;
  if (one.kind === "wrong class") return `${guess}, labelled ${className(one.labelled)}`;
  return `${guess}, ${one.kind === "background" ? "fits no label" : one.kind}`;
}

export function outcomeMark(one) {
  const shape = one.detection ?? one.label;
  return { shape, kind: one.kind, text: describe(one), isLabel: !one.detection };
}

export function rectangle(photo, [top, left, bottom, right]) {
  const [across, down] = [photo.width / data.units, photo.height / data.units];
  return {
    x: left * across,
    y: top * down,
    width: Math.max(right - left, 0) * across,
    height: Math.max(bottom - top, 0) * down,
  };
}

export function whole(photo) {
  return { x: 0, y: 0, width: photo.width, height: photo.height };
}

/** A square view round some shapes, which stays inside the photo where it can. */
export function around(photo, shapes, margin = CROP_MARGIN) {
  const corners = [Math.min, Math.min, Math.max, Math.max];
  const box = rectangle(
    photo,
    corners.map((pick, index) => pick(...shapes.map((shape) => shape[index]))),
  );
  const wanted = Math.max(margin * box.width, margin * box.height, LEAST_CROP_PIXELS);
  const side = Math.min(wanted, Math.max(photo.width, photo.height));
  return inside(photo, box.x + box.width / 2, box.y + box.height / 2, side, side);
}

/** The view of this size whose centre is as near (x, y) as the photo's edges allow. */
export function inside(photo, x, y, width, height) {
  const start = (centre, length, limit) =>
    length > limit
      ? (limit - length) / 2
      : Math.min(Math.max(centre - length / 2, 0), limit - length);
  return { x: start(x, width, photo.width), y: start(y, height, photo.height), width, height };
}

function drawn(photo, mark) {
  const box = rectangle(photo, mark.shape);
  const group = svgElement(
    "g",
    { "data-mark": mark.kind, class: mark.isFaint ? "faint" : "" },
    svgElement("rect", { ...box, class: "shadow" }),
    svgElement("rect", box),
  );
  if (mark.shape[5]) {
    const transform = `scale(${photo.width / data.units} ${photo.height / data.units})`;
    group.append(svgElement("path", { d: mark.shape[5], transform }));
  }
  return group;
}

function caption(photo, mark, view, pixel) {
  const box = rectangle(photo, mark.shape);
  const size = FONT_PIXELS * pixel;
  const isLabel = mark.kind === "label";
  const y = isLabel
    ? Math.min(box.y + box.height + size * 1.1, view.y + view.height - size * 0.3)
    : Math.max(box.y - size * 0.35, view.y + size);
  const words = mark.hasText ? mark.text : "";
  const text = isLabel ? words : `${SYMBOLS[mark.kind]} ${words}`;
  const isRight = mark.hasText && box.x > view.x + view.width * 0.7;
  const place = {
    x: isRight ? box.x + box.width : box.x,
    "text-anchor": isRight ? "end" : "start",
  };
  const look = { "data-mark": mark.kind, "font-size": size, "stroke-width": size * 0.3 };
  return svgElement("text", { ...place, y, ...look }, text);
}

function isIn(view, { x, y, width, height }) {
  return (
    x < view.x + view.width && x + width > view.x && y < view.y + view.height && y + height > view.y
  );
}

export class Scene {
  constructor(photo) {
    const url = picture(photo);
    const ground = url
      ? svgElement("image", { ...whole(photo), href: url, preserveAspectRatio: "none" })
      : svgElement("rect", { ...whole(photo), class: "blank" });
    this.photo = photo;
    this.hasPicture = Boolean(url);
    this.layer = svgElement("g");
    this.svg = svgElement("svg", { class: "scene", "aria-hidden": true }, ground, this.layer);
  }

  /** Shows a view that is `across` pixels of the screen along its longer side. */
  show(view, marks, across) {
    const pixel = Math.max(view.width, view.height) / across;
    const seen = marks.filter((one) => isIn(view, rectangle(this.photo, one.shape)));
    const isPlain = (one) => one.kind === "label" || one.kind === "found";
    const named = seen.filter((one) => !one.isFaint && (one.hasText || !isPlain(one)));
    const isCrowded = named.length > (across / PIXELS_PER_SYMBOL) ** 2 / 10;
    this.svg.setAttribute("viewBox", `${view.x} ${view.y} ${view.width} ${view.height}`);
    this.layer.replaceChildren(
      ...seen.map((one) => drawn(this.photo, one)),
      ...(isCrowded ? [] : named).map((one) => caption(this.photo, one, view, pixel)),
    );
    return this;
  }
}
