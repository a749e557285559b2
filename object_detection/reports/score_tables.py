"""The result of `score` as tables and sentences."""

from __future__ import annotations

from collections.abc import Iterator

from object_detection.common import console
from object_detection.common.console import counted, listed
from object_detection.evaluation.bootstrap import LEAST_IMAGES
from object_detection.evaluation.comparison import ModelScore, Scores

Table = tuple[list[str], list[list[object]]]


def _difference(model: ModelScore) -> str:
    if (found := model.get("difference")) is None:
        return ""
    return f"{found['mAP']:+.3f} ({found['low']:+.3f} to {found['high']:+.3f})"


def tables(scores: Scores) -> list[Table]:
    models = scores["models"]
    has_masks = any("mask_mAP" in one for one in models)
    header = ["model", "mAP at IoU 0.5", "COCO mAP", *["masks' mAP"] * has_masks, "ms an image"]
    header.append("difference (95% interval)" if len(models) > 1 else "")
    rows: list[list[object]] = [
        [
            one["model"],
            f"{one['mAP50']:.3f}",
            f"{one['mAP']:.3f}",
            *[f"{one['mask_mAP']:.3f}" if "mask_mAP" in one else ""] * has_masks,
            f"{one['milliseconds']:.0f}",
            _difference(one),
        ]
        for one in models
    ]
    by_class: list[list[object]] = [
        [name, *(f"{one['classes'][name]:.3f}" for one in models)] for name in models[0]["classes"]
    ]
    counts: list[list[object]] = [
        [name, *(f"{one['count_errors'].get(name, 0):.2f}" for one in models)]
        for name in dict.fromkeys(name for one in models for name in one["count_errors"])
    ]
    counts.append(["at the threshold", *(f"{one['threshold']:.2f}" for one in models)])
    names = [one["model"] for one in models]
    return [
        (header, rows),
        (["AP at IoU 0.5", *names], by_class),
        (["count error per photo", *names], counts),
    ]


def summary(scores: Scores) -> str:
    """Says which images were scored, which a model was trained on, and which classes they lack."""
    models, left_out = scores["models"], scores["left_out"]
    sentences = [f"Scored {counted(scores['images'], 'image')} of {scores['data']}."]
    if whose := [f"{one['model']} on {one['trained_on']}" for one in models if one["trained_on"]]:
        sentences.append(
            f"Left out {counted(left_out, 'photo')} that a model was trained on ({listed(whose)});"
            " --include_trained keeps them."
            if left_out
            else f"Among them are photos that a model was trained on ({listed(whose)}), which"
            " flatter it."
        )
    if unknown := [one["model"] for one in models if one["trained_on"] is None]:
        sentences.append(f"There is no record of the training photos of {listed(unknown)}.")
    if absent := list(dict.fromkeys(n for one in models for n in one["classes_without_objects"])):
        sentences.append(
            f"These images have no object of {listed(absent, len(absent))}, so no AP covers"
            f" {'them' if absent[1:] else 'it'}."
        )
    return " ".join(sentences)


def verdicts(scores: Scores) -> Iterator[str]:
    first, *others = scores["models"]
    for one in others:
        found, name = one["difference"], one["model"]
        if found["low"] > 0 or found["high"] < 0:
            side = "better" if found["low"] > 0 else "worse"
            yield f"{name} is {side} than {first['model']}, by more than chance."
        else:
            need = "More images would narrow the interval."
            if scores["images"] < LEAST_IMAGES:
                need = f"Telling takes at least {LEAST_IMAGES} images."
            yield f"The difference between {name} and {first['model']} may be chance. {need}"


def text(scores: Scores) -> str:
    sentences = [
        summary(scores),
        *(console.table(*one) for one in tables(scores)),
        *verdicts(scores),
    ]
    return "\n\n".join(sentences)
