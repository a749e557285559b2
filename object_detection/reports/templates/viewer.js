// One photo over the whole window, with zoom, a list of its boxes, and keys for everything.

import { button, byId, element } from "dom.js";
import { around, chip, inside, rectangle, Scene } from "scene.js";

const ZOOM_STEP = 1.5;
const MOST_SCREEN_PIXELS_PER_PIXEL = 16;
const FOCUS_MARGIN = 4;
const MOST_CAPTIONS = 12;
const CLICK_PIXELS = 4;

const dialog = byId("viewer");
const stage = byId("stage");
const switches = [byId("show-labels"), byId("show-detections")];
/** The open list as {length, itemAt, index, onClose}, and what is shown of its current item. */
let list, item, scene, chosen;
/** The middle of the view in the photo's pixels, and the screen's pixels for each of those. */
const camera = { x: 0, y: 0, scale: 1 };

function fittingScale({ width, height }) {
  return Math.min(stage.clientWidth / width, stage.clientHeight / height);
}

function listed() {
  return item.marks.filter((mark) => mark.kind !== "label" || item.focus.includes(mark));
}

function draw() {
  const least = fittingScale(item.photo);
  camera.scale = Math.max(Math.min(camera.scale, MOST_SCREEN_PIXELS_PER_PIXEL), least);
  const [width, height] = [stage.clientWidth / camera.scale, stage.clientHeight / camera.scale];
  const view = inside(item.photo, camera.x, camera.y, width, height);
  Object.assign(camera, { x: view.x + width / 2, y: view.y + height / 2 });
  const isFew = listed().length <= MOST_CAPTIONS;
  const marks = item.marks
    .filter((mark) => switches[mark.isLabel ? 0 : 1].checked)
    .map((mark) => {
      const isNamed = mark.kind === "label" ? !switches[1].checked : isFew;
      const hasText = chosen.length ? chosen.includes(mark) : isNamed;
      return { ...mark, hasText, isFaint: chosen.length > 0 && !hasText };
    });
  scene.show(view, marks, Math.max(stage.clientWidth, stage.clientHeight));
}

function showChoice() {
  const rows = byId("viewer-marks").querySelectorAll("button");
  for (const [index, mark] of listed().entries()) {
    rows[index].setAttribute("aria-pressed", chosen.includes(mark));
    if (mark === chosen[0]) rows[index].scrollIntoView({ block: "nearest" });
  }
  draw();
}

/** Zooms in on some marks, or out to the whole photo for none. */
function choose(marks) {
  chosen = marks;
  camera.scale = 0;
  if (marks.length) {
    const shapes = marks.map((mark) => mark.shape);
    const view = around(item.photo, shapes, FOCUS_MARGIN);
    camera.scale = fittingScale(view);
    Object.assign(camera, { x: view.x + view.width / 2, y: view.y + view.height / 2 });
  }
  showChoice();
}

function chooseNext(step) {
  const marks = listed();
  const index = marks.indexOf(chosen.at(-1));
  const next = index < 0 && step < 0 ? marks.at(-1) : marks[index + step];
  choose(next ? [next] : []);
}

function load() {
  item = list.itemAt(list.index);
  const row = (mark) => button({ click: () => choose([mark]) }, chip(mark.kind, mark.text));
  byId("viewer-marks").replaceChildren(...listed().map((mark) => element("li", {}, row(mark))));
  byId("viewer-note").replaceChildren(...(item.note?.() ?? []));
}

function go(index) {
  if (index < 0 || index >= list.length) return;
  list.index = index;
  load();
  scene = new Scene(item.photo);
  stage.replaceChildren(scene.svg);
  if (!scene.hasPicture) stage.append(element("span", { class: "absent" }, "no picture"));
  if (!dialog.contains(document.activeElement)) stage.focus();
  byId("viewer-title").textContent = item.photo.name;
  byId("viewer-place").textContent = `${index + 1} of ${list.length}`;
  choose(item.focus);
}

function zoom(factor) {
  camera.scale *= factor;
  draw();
}

function hideOrShow() {
  const checked = !switches.some((one) => one.checked);
  for (const one of switches) one.checked = checked;
  draw();
}

/** Opens a list of items at `index`. `onClose` gets the index that was shown last. */
export function openViewer(length, itemAt, index, onClose) {
  list = { length, itemAt, index, onClose };
  dialog.showModal();
  stage.focus();
  go(index);
}

/** Draws the open photo's boxes anew, and stays where it has zoomed to. */
export function refreshViewer() {
  if (!dialog.open) return;
  load();
  chosen = item.focus;
  showChoice();
}

const KEYS = {
  ArrowLeft: () => go(list.index - 1),
  ArrowRight: () => go(list.index + 1),
  ArrowUp: () => chooseNext(-1),
  ArrowDown: () => chooseNext(1),
  "+": () => zoom(ZOOM_STEP),
  "=": () => zoom(ZOOM_STEP),
  "-": () => zoom(1 / ZOOM_STEP),
  0: () => choose([]),
  h: hideOrShow,
  H: hideOrShow,
};
const BUTTONS = {
  previous: KEYS.ArrowLeft,
  next: KEYS.ArrowRight,
  "zoom-in": KEYS["+"],
  "zoom-out": KEYS["-"],
  "zoom-fit": KEYS[0],
  close: () => dialog.close(),
};
for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
for (const one of switches) one.addEventListener("change", draw);

dialog.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.type === "range") return;
  const isTick = event.key === " " && event.target === stage;
  const action = isTick
    ? () => byId("viewer-note").querySelector("input")?.click()
    : KEYS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
dialog.addEventListener("close", () => list.onClose(list.index));
window.addEventListener("resize", () => dialog.open && draw());

/** The point of the photo that is under the pointer. */
function pointAt(event) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  return {
    x: camera.x + (event.clientX - left - width / 2) / camera.scale,
    y: camera.y + (event.clientY - top - height / 2) / camera.scale,
  };
}

/** Moves the view so that a point of the photo comes under the pointer. */
function hold(point, event) {
  const { x, y } = pointAt(event);
  camera.x += point.x - x;
  camera.y += point.y - y;
  draw();
}

/** Names the smallest box at a point of the photo. */
function pick({ x, y }) {
  const boxes = listed()
    .map((mark) => ({ mark, ...rectangle(item.photo, mark.shape) }))
    .filter((box) => box.x <= x && x <= box.x + box.width && box.y <= y && y <= box.y + box.height)
    .sort((a, b) => a.width * a.height - b.width * b.height);
  chosen = boxes.slice(0, 1).map((box) => box.mark);
  showChoice();
}

stage.addEventListener("wheel", (event) => {
  const [point, notches] = [pointAt(event), Math.max(Math.min(event.deltaY / 100, 1), -1)];
  camera.scale = Math.min(camera.scale / ZOOM_STEP ** notches, MOST_SCREEN_PIXELS_PER_PIXEL);
  event.preventDefault();
  hold(point, event);
});

let grip;
stage.addEventListener("pointerdown", (event) => {
  grip = { point: pointAt(event), x: event.clientX, y: event.clientY };
  stage.setPointerCapture(event.pointerId);
});
stage.addEventListener("pointermove", (event) => {
  if (event.isPrimary && stage.hasPointerCapture(event.pointerId)) hold(grip.point, event);
});
stage.addEventListener("pointerup", (event) => {
  const distance = grip ? Math.hypot(event.clientX - grip.x, event.clientY - grip.y) : Infinity;
  if (distance < CLICK_PIXELS) pick(grip.point);
});
