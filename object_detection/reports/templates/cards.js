// A grid of pictures that grows a page at a time. A click opens the viewer on its list.
//
// An item is {photo, marks, focus, title, details, note}. `focus` is the marks that a crop is
// about, and is empty for a whole photo. `details` and `note` give the nodes under the card and
// beside the viewer's picture.

import { button, byId, element } from "dom.js";
import { around, Scene, whole } from "scene.js";
import { openViewer } from "viewer.js";

const PAGE = 12;
const CARD_PIXELS = 240;
const ARROWS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 };

export class Cards {
  /** `itemOf` turns an entry of the list into an item, when it comes to be shown. */
  constructor(id, itemOf) {
    this.grid = byId(id);
    this.more = byId(`${id}-more`);
    this.count = byId(`${id}-count`);
    this.itemOf = itemOf;
    this.entries = [];
    this.more.addEventListener("click", () => this.focus(this.shown.length));
    this.grid.addEventListener("keydown", (event) => this.move(event));
  }

  get shown() {
    return this.entries.slice(0, this.grid.children.length);
  }

  show(entries, summary) {
    this.entries = entries;
    this.count.textContent = summary;
    this.grid.replaceChildren();
    this.grow();
  }

  grow() {
    const start = this.grid.children.length;
    const end = start + (this.grid.classList.contains("whole") ? PAGE : 2 * PAGE);
    const page = this.entries.slice(start, end);
    this.grid.append(...page.map((entry, offset) => this.card(entry, start + offset)));
    this.more.hidden = end >= this.entries.length;
  }

  /** Moves the keyboard's focus to a card, if there is one at this index. */
  focus(index) {
    if (index < 0 || index >= this.entries.length) return;
    while (index >= this.grid.children.length) this.grow();
    this.grid.children[index].firstChild.focus();
  }

  move(event) {
    if (!(event.key in ARROWS)) return;
    const columns = getComputedStyle(this.grid).gridTemplateColumns.split(" ").length;
    const stride = event.key === "ArrowUp" || event.key === "ArrowDown" ? columns : 1;
    const index = [...this.grid.children].indexOf(event.target.closest("li"));
    event.preventDefault();
    this.focus(index + stride * ARROWS[event.key]);
  }

  card(entry, index) {
    const { photo, marks, focus, title, details } = this.itemOf(entry);
    const shapes = focus.map((mark) => mark.shape);
    const view = focus.length ? around(photo, shapes) : whole(photo);
    const scene = new Scene(photo).show(view, focus.length ? focus : marks, CARD_PIXELS);
    const click = () => {
      const entries = this.entries;
      const onClose = (last) => this.focus(this.entries.indexOf(entries[last]));
      openViewer(entries.length, (at) => this.itemOf(entries[at]), index, onClose);
    };
    const opener = button({ click, "aria-label": `Open ${title}` }, scene.svg);
    if (!scene.hasPicture) opener.append(element("span", { class: "absent" }, "no picture"));
    return element("li", {}, opener, element("div", {}, ...details()));
  }
}

export function fileName(text, title = text) {
  return element("span", { class: "file", title }, text);
}
