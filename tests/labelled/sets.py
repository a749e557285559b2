"""Writes small labelled sets, and reads the records that are made from them."""

import io
import json
import os

import numpy as np
from PIL import Image

from object_detection.config import label_map
from object_detection.inputs import decoder
from object_detection.storage import tfrecord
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
