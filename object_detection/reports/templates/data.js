// The data that reports/gallery.py has put into the page, with names in place of its numbers.

export const data = JSON.parse(document.getElementById("data").textContent);
export const NOTHING = 0;

export function className(id) {
  return id === NOTHING ? "nothing" : (data.classes[id] ?? String(id));
}

function tally([kind, size, labelled, detected, from, to, count]) {
  return { kind: data.kinds[kind], size: data.sizes[size], labelled, detected, from, to, count };
}

function outcome([kind, size, labelled, detected, from, to, label, box, percent], photo) {
  return {
    kind: data.kinds[kind],
    size: data.sizes[size],
    labelled,
    detected,
    from,
    to,
    label: photo.labels[label],
    detection: photo.detections[box],
    percent,
    photo,
  };
}

/** How many outcomes of each sort there are in all the scored photos. */
export const tallies = data.tallies.map(tally);

/** The photos by number. Each has a list of outcomes for each model. */
export const photos = new Map(data.photos.map((photo) => [photo.number, photo]));
for (const photo of photos.values()) {
  photo.outcomes = photo.outcomes.map((rows) => rows.map((row) => outcome(row, photo)));
}

/** Whether an outcome or a tally holds at the threshold with this index. */
export function holds(one, stop) {
  return one.from <= stop && stop < one.to;
}

/** The cell of the confusion matrix that an outcome or a tally counts in, if any. */
export function cellOf(one) {
  if (one.kind === "duplicate") return null;
  return `${one.labelled} ${one.kind === "loose box" ? NOTHING : one.detected}`;
}

/** The photo's picture as a URL, or undefined if the page had no room for it. */
export function picture(photo) {
  return document.getElementById(`picture-${photo.number}`)?.textContent;
}
