// The page of one run: the threshold, which the tables, the gallery and the viewer follow.

import { data } from "data.js";
import { byId } from "dom.js";
import { showObjects, updateGallery } from "gallery.js";
import "suspects.js";
import { updateTables } from "tables.js";
import { refreshViewer } from "viewer.js";

const sliders = [byId("threshold"), byId("viewer-threshold")];

/** Shows everything at the threshold that has this index in data.thresholds. */
function setThreshold(stop) {
  const text = data.thresholds[stop].toFixed(2);
  for (const slider of sliders) {
    slider.value = stop;
    slider.setAttribute("aria-valuetext", text);
    slider.nextElementSibling.textContent = text;
  }
  byId("best").setAttribute("aria-pressed", stop === data.best);
  updateTables(stop, showObjects);
  updateGallery(stop);
  refreshViewer();
}

for (const slider of sliders) {
  slider.max = data.thresholds.length - 1;
  slider.addEventListener("input", () => setThreshold(Number(slider.value)));
}
byId("best").addEventListener("click", () => setThreshold(data.best));
for (const link of document.querySelectorAll("nav a")) {
  // In a notebook's frame, following the link would load the notebook.
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}
setThreshold(data.best);
document.body.classList.add("ready");
