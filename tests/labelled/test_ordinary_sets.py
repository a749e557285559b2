"""The shared sets that are laid out as each tool writes them, against their right answers."""

import collections
import io
import json

import numpy as np
import pytest

from object_detection.config import label_map
from object_detection.inputs import decoder
from object_detection.storage import tfrecord
from tests import support

CASES = support.SHARED / "cases/ordinary_sets"


def cases():
    path = CASES / "CASES.json"
    return list(json.loads(path.read_text())["cases"].items()) if path.exists() else [("none", {})]


def measured(folder):
    labels, parts = label_map.load(str(folder / "label_map.pbtxt")), {}
    for path in folder.glob("*.record"):
        read = tfrecord.read_all(io.BytesIO(path.read_bytes()))
        records = [decoder.parse(data, "", labels) for data in read]
        parts[path.stem] = [r.decode(bool(r.fields.values("image/object/mask"))) for r in records]
    every = [one for examples in parts.values() for one in examples]
    masks = [mask for one in every if one.objects.masks is not None for mask in one.objects.masks]
    assert all(mask.any() for mask in masks)
    return {
        "images": len(every),
        "parts": {part: len(examples) for part, examples in parts.items()},
        "boxes": collections.Counter(labels.names[n] for e in every for n in e.objects.classes),
        "mean_box": np.concatenate([e.objects.boxes for e in every]).mean(axis=0)[[1, 0, 3, 2]],
        "sizes": [list(size) for size in {tuple(one.size[::-1].tolist()) for one in every}],
        "in_train": {labels.names[n] for one in parts["train"] for n in one.objects.classes},
        "crowds": sum(one.objects.crowd.sum() for one in every),
        "brightest": max(one.image.max() for one in every),
    }


@support.needs_shared
@pytest.mark.parametrize(("name", "case"), cases(), ids=[name for name, _ in cases()])
def test_the_case_gives_its_answer(tmp_path, name, case):
    source, is_refused = CASES / name / case.get("path", ""), name == "supervisely"
    flags = ["--output_dir", tmp_path, *case.get("flags", ())]
    text = support.cli("make-records", source, *flags, code=2 * is_refused).text
    if is_refused:
        assert all(word in text for word in case["or_refused_naming"])
        return
    found = measured(tmp_path)
    for key in case.keys() & {"images", "parts", "boxes", "sizes", "crowds"}:
        assert found[key] == case[key], text
    np.testing.assert_allclose(
        found["mean_box"], case.get("mean_box", found["mean_box"]), atol=0.01
    )
    least, most = case.get("test_share", (0, 1))
    assert least <= found["parts"].get("test", 0) / found["images"] <= most
    assert found["in_train"] >= set(case.get("in_train", ()))
    assert found["brightest"] >= case.get("brightest_at_least", 0)
    assert all(word in text for word in case.get("says", ()))
    assert not any(word in text for word in case.get("does_not_say", ()))
