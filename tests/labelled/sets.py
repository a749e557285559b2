"""Writes small labelled sets, and reads the records that are made from them."""

import contextlib
import io
import json
import os

import numpy as np
from PIL import Image

from object_detection.api import prelabelling
from object_detection.common import console
from object_detection.config import label_map
from object_detection.exporting.detector import DetectionResult
from object_detection.inputs import decoder
from object_detection.storage import photos, tfrecord
from tests.support import cli

BOX = [0.1, 0.2, 0.6, 0.8]
"""In a picture of 100 x 50, this is from 10, 10 to 60, 40."""


def picture(seed, size=(100, 50)):
    return Image.fromarray(
        np.random.default_rng(seed).integers(0, 255, (5, 8, 3), np.uint8)
    ).resize(size)


def make(folder, contents):
    """Writes a set. A number stands for a picture, and a list or dict for JSON."""
    for name, content in contents.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            picture(content).save(path)
        else:
            text = json.dumps(content) if isinstance(content, list | dict) else content
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def written(folder):
    """Returns each image's record file, its boxes and its pixels, by its name without extension."""
    labels, found = label_map.load(str(folder / "label_map.pbtxt")), {}
    for path in folder.glob("*.record"):
        for data in tfrecord.read_all(io.BytesIO(path.read_bytes())):
            example = decoder.parse(data, "", labels).decode(False)
            pairs = zip(
                example.objects.classes,
                example.objects.boxes[:, [1, 0, 3, 2]].tolist(),
                strict=True,
            )
            name = os.path.splitext(example.name)[0]
            assert name not in found
            found[name] = (path.stem, [[labels.names[n], *box] for n, box in pairs], example.image)
    return found


def convert(source, *flags, code=0):
    output = source.parent / f"out-{len(list(source.parent.iterdir()))}"
    log = cli("make-records", source, "--output_dir", output, *flags, code=code).err
    return (log if code else written(output)), log


def voc(size=(100, 50), box=(10, 10, 60, 40)):
    corners = "".join(
        f"<{k}>{v}</{k}>" for k, v in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return (
        f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"<object><name>no</name><bndbox>{corners}</bndbox></object></annotation>"
    )


def voc_set(*names):
    return {
        k: v
        for n, name in enumerate(names)
        for k, v in ((f"{name}.jpg", n), (f"{name}.xml", voc()))
    }


TABLE = "filename,class,xmin,ymin,xmax,ymax\n"

COLOURS = {"cat": (255, 0, 0), "dog": (0, 255, 0), "owl": (0, 0, 255)}


def animal(seed, name, size=(100, 50)):
    """Returns a dim picture with a patch of the class's colour at BOX, or none for no name."""
    image = picture(seed, size).point(lambda value: value // 2)
    if name:
        image.paste(COLOURS[name], tuple(np.multiply(BOX, size * 2).round().astype(int)))
    return image


def seen(pixels, names):
    """Returns the classes among `names` whose colour a picture has."""
    return [
        n for n in names if (np.abs(pixels - np.array(COLOURS[n])).max(axis=2) < 90).mean() > 0.05
    ]


class Detector:
    """Stands in for an export, and finds each class by its colour."""

    def __init__(self, *names, stop_after=None, mask=None):
        self.mask = mask
        self.names, self.calls, self.stop_after = dict(enumerate(names, 1)), 0, stop_after

    def __call__(self, path, min_score):
        if self.calls == self.stop_after:
            raise KeyboardInterrupt
        self.calls += 1
        image = photos.upright(photos.open_image(photos.read(path), path), path)
        names = seen(np.asarray(image), self.names.values())
        boxes = np.tile(np.multiply(BOX, image.size * 2), (len(names), 1))
        scores, pixels = np.full(len(names), 0.9), np.asarray(image)
        masks = None if self.mask is None else np.tile(self.mask, (len(names), 1, 1))
        return DetectionResult(boxes, scores, scores, names, masks, image.size, lambda: pixels)


def prelabel(folder, kind, detector=None, output=None):
    """Does what `detect --labels` does for a folder, and returns the log."""
    paths = sorted(str(one) for one in folder.rglob("*") if one.suffix.lower() in photos.EXTENSIONS)
    with contextlib.redirect_stderr(io.StringIO()) as log, console.logged:
        detector, output = detector or Detector("cat", "dog"), output and str(output)
        prelabelling.write_labels(detector, paths, kind, 0.5, output, [str(folder)])
    return log.getvalue()


def cvat_export(name, *classes):
    """Returns the COCO JSON that CVAT exports for one corrected photo."""
    return {
        "images": [{"id": 1, "file_name": name}],
        "categories": [{"id": n, "name": one} for n, one in enumerate(COLOURS, 1)],
        "annotations": [
            {"image_id": 1, "category_id": [*COLOURS].index(one) + 1, "bbox": [10, 10, 50, 30]}
            for one in classes
        ],
    }


def studio_export(name, *classes):
    """Returns the JSON that Label Studio exports for one corrected photo."""
    box = {"x": 10, "y": 20, "width": 50, "height": 60}
    result = [{"from_name": "label", "value": box | {"rectanglelabels": [one]}} for one in classes]
    return [
        {"data": {"image": f"/data/local-files/?d={name}"}, "annotations": [{"result": result}]}
    ]
