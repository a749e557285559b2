"""The report in a real browser. `make test-browser` runs these."""

import collections
import csv
import dataclasses
import html
import json

import numpy as np
import pytest

from object_detection.api import run
from object_detection.config import label_map
from object_detection.evaluation import analysis, coco, drawing
from object_detection.evaluation.analysis import Kind
from object_detection.inputs import decoder
from object_detection.reports import gallery, html_report
from object_detection.reports.error_analysis import ErrorReport
from tests import support
from tests.reports import fake_run
from tests.reports.fake_run import NAMES
from tests.support import cli
from tools import browser as browsers

pytestmark = pytest.mark.browser
pytest.importorskip("playwright", reason="`make test-browser` installs it")
BEST = analysis.analyze(fake_run.evaluated(fake_run.TEST), NAMES)
SIZES = list(analysis.SIZES)


@pytest.fixture(scope="module")
def fake(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        project = fake_run.make(tmp_path_factory.mktemp("page"), patch)
        cli("report", project.run, "--training_photos")
        yield project


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as started:
        yield started


@pytest.fixture
def visit(browser, fake):
    """Opens a page. The test fails if that logs an error, alerts, or asks for another file."""
    faults, contexts = [], []

    def opened(path=fake.run / "report.html", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(10_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda alert: (faults.append(alert.message), alert.dismiss()))
        own = (path.as_uri(), "data:", "blob:")
        page.on("request", lambda one: one.url.startswith(own) or faults.append(one.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def choose(page, form="#filters", **fields):
    for name, value in fields.items():
        page.select_option(f"{form} [name={name}]", str(value))


def count(page, which="gallery"):
    first = page.text_content(f"#{which}-count").split()[0]
    return int(first) if first.isdigit() else 0


def show_all(page):
    while page.is_visible("#gallery-more"):
        page.click("#gallery-more")


def matrix(page):
    cells = page.eval_on_selector_all(
        "#matrix td", "all => all.map(c => [c.dataset.labelled, c.dataset.detected, c.textContent])"
    )
    return {(int(a), int(b)): int(number) for a, b, number in cells if number}


def slide(page, threshold):
    page.fill("#threshold", str(round(100 * threshold) - 5))
    assert page.text_content("nav output") == f"{threshold:.2f}"


def test_at_the_best_threshold_the_figures_are_those_of_analysis_json(visit, fake):
    cli("eval", *fake.eval_flags(), "--analyze")
    stored, page = json.loads((fake.folder / "eval/analysis.json").read_text()), visit()
    slide(page, 0.9)
    page.click("#best")
    assert page.text_content("nav output") == f"{stored['best_threshold']:.2f}"
    for rate in ("precision", "recall"):
        assert float(page.text_content(f"#{rate}")[:-1]) == pytest.approx(
            100 * stored[rate], abs=0.5
        )
    for kind, by_size in stored["errors"].items():
        counts = [sum(by_size.values()), *by_size.values()]
        assert texts(page, f'#error-table td[data-kind="{kind}"]') == list(map(str, counts))
        assert counts[0], "the fake makes every kind of error"
    ids = {name: number for number, name in NAMES.items()} | {None: 0}
    cells = {(ids[c["labelled"]], ids[c["detected"]]): c["count"] for c in stored["confusion"]}
    assert matrix(page) == cells


@pytest.mark.parametrize("threshold", [0.05, 0.5, 0.95])
def test_tables_and_boxes_follow_the_slider(visit, threshold):
    page, expected = visit(), dataclasses.replace(BEST, threshold=threshold)
    slide(page, threshold)
    report = ErrorReport(expected, 1, "")
    assert texts(page, "#error-table td") == [
        str(cell) for row in report.error_table()[1] for cell in row[1:]
    ]
    for column, rate in enumerate(("precision", "recall")):
        shown = float(page.text_content(f"#{rate}")[:-1])
        assert shown == pytest.approx(100 * BEST.overall.at(threshold)[column], abs=0.5)
        by_class = [row[3 + column] for row in report.class_table()[1]]
        assert texts(page, f"[data-figure={rate}]") == by_class
    assert matrix(page) == expected.confusion
    show_all(page)
    drawn = page.eval_on_selector_all(
        "#gallery g[data-mark]", "all => all.map(g => g.dataset.mark)"
    )
    assert collections.Counter(drawn) == collections.Counter(
        [one.kind.value for one in expected.outcomes] + ["label"] * expected.objects_by_size.total()
    )


def test_every_filter_alone_and_together(visit):
    page = visit()
    assert count(page) == len(fake_run.TEST)
    cases = [{"kind": kind.value} for kind in Kind] + [{"size": size} for size in SIZES]
    cases += [{"class": 2}, {"kind": "error"}, {"class": 1, "kind": "error", "size": "small"}]
    for case in cases:
        passing = [
            one
            for one in BEST.outcomes
            if case.get("kind", one.kind.value)
            in (one.kind.value, "error" if one.kind is not Kind.FOUND else "")
            and case.get("size", one.size) == one.size
            and case.get("class", one.labelled) in (one.labelled, one.detected)
        ]
        choose(page, **{"class": "", "kind": "", "size": "", "view": "photos"} | case)
        assert count(page) == len({one.image for one in passing}), case
        choose(page, view="crops")
        assert count(page) == len(passing) > 0, case
    page.click("#filters [type=reset]")
    page.fill("[name=file]", "PHOTO-1")
    page.press("[name=file]", "Enter")
    choose(page, order="name")
    assert texts(page, "#gallery .file") == [f"photo-{n}.jpg" for n in (1, *range(10, 20))]
    page.fill("[name=file]", "nothing like it")
    assert page.text_content("#gallery-count") == "No photo fits these filters."


def test_the_worst_photos_come_first(visit):
    page = visit()
    show_all(page)
    errors = collections.Counter(fake_run.name(one.image) for one in BEST.errors)
    shown = [errors[name] for name in texts(page, "#gallery .file")]
    assert len(shown) == 40 and shown == sorted(shown, reverse=True) and shown[0] > shown[-1]


def test_a_click_on_any_number_shows_that_many_crops(visit):
    page = visit()
    numbers = page.locator("#matrix button, #error-table button").all()
    assert len(numbers) > 20
    for number in numbers:
        number.dispatch_event("click")
        assert count(page) == int(number.text_content().split()[0])
    page.click('#matrix [data-labelled="1"][data-detected="2"] button')
    assert all(f"labelled {NAMES[1]}" in text for text in texts(page, "#gallery .chip"))
    assert page.locator("#gallery li").first.bounding_box()["y"] < page.viewport_size["height"]
    page.click("#cell")
    assert count(page) == len(BEST.outcomes)


def test_the_keyboard_moves_through_photos_and_zooms_in_on_their_boxes(visit):
    page = visit()
    names, keys = texts(page, "#gallery .file"), page.keyboard

    def view():
        return [float(n) for n in page.get_attribute("#stage svg", "viewBox").split()]

    page.focus("#gallery button")
    keys.press("ArrowRight"), keys.press("Enter")
    assert page.text_content("#viewer-title") == names[1]
    keys.press("ArrowRight")
    assert page.text_content("#viewer-title") == names[2]
    whole = view()
    keys.press("+")
    assert view()[2] == pytest.approx(whole[2] / 1.5)
    keys.press("0"), keys.press("ArrowDown")
    assert page.locator("#viewer-marks [aria-pressed=true]").count() == 1
    keys.press("h")
    assert not page.locator("#stage [data-mark]").count()
    keys.press("h"), keys.press("0")
    before = page.locator("#stage g[data-mark]").count()
    page.fill("#viewer-threshold", "0")
    assert page.locator("#stage g[data-mark]").count() > before
    assert page.text_content("#viewer-title") == names[2] and view() == whole
    page.focus("#stage")
    keys.press("Escape")
    page.wait_for_selector("#gallery button:focus")
    assert names[2] == page.text_content("#gallery li:has(:focus) .file")


def test_a_box_is_drawn_where_its_object_is(visit):
    page = visit()
    page.fill("[name=file]", "photo-7")
    picture = page.locator("#gallery image").bounding_box()
    box = page.locator("#gallery [data-mark=label] rect:not(.shadow)").nth(5).bounding_box()
    top, left, bottom, right = fake_run.labels(7)[0][5]
    middle = [
        (box[start] + box[length] / 2 - picture[start]) / picture[length]
        for start, length in (("x", "width"), ("y", "height"))
    ]
    assert middle == pytest.approx([(left + right) / 2, (top + bottom) / 2], abs=0.005)


def test_a_click_on_a_box_in_the_viewer_names_it(visit):
    page = visit()
    page.fill("[name=file]", "photo-7")
    page.click("#gallery button")
    box = page.locator("#stage [data-mark=label] rect").first.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert texts(page, "#stage text") == [f"✓ {NAMES[fake_run.labels(7)[1][0]]} 99%"]


def test_planted_mistakes_are_ticked_and_saved_with_names_as_text(visit, fake, tmp_path):
    page = visit()
    assert page.is_disabled("#save")
    choose(page, "#suspect-filters", problem="wrong class")
    page.check("#suspects li:first-child input")
    choose(page, "#suspect-filters", problem="missing box")
    page.check("#suspects li:first-child input")
    choose(page, "#suspect-filters", problem="fits nothing", split="training")
    page.click("#suspects li:first-child button")
    assert "train.record" in page.text_content("#viewer-note")
    page.keyboard.press("Space")
    page.reload()
    with page.expect_download() as download:
        page.click("text=Save 3 ticked as CSV")
    download.value.save_as(path := tmp_path / "saved.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with open(path, encoding="utf-8-sig", newline="") as file:
        rows = {row["problem"]: row for row in csv.DictReader(file)}
    assert [rows[key]["photo"] for key in ("wrong class", "missing box", "fits nothing")] == [
        fake_run.name(fake_run.WRONG_CLASS),
        "'" + fake_run.name(fake_run.UNLABELLED),
        fake_run.name(fake_run.ON_NOTHING),
    ]
    wrong, stray = rows["wrong class"], rows["fits nothing"]
    assert {wrong["labelled"], wrong["looks_like"]} == {NAMES[1], "'" + NAMES[2]}
    assert [stray[key] for key in ("xmin", "ymin", "xmax", "ymax")] == ["98", "143", "146", "149"]
    assert stray["label_file"].endswith("train.record") and stray["split"] == "training"
    page.click("#untick"), page.click("#tick-shown")
    assert page.locator("#suspects :checked").count() == page.locator("#suspects li").count()


def test_names_stay_text(visit):
    page = visit()
    show_all(page)
    assert set(fake_run.FILES.values()) <= set(texts(page, "#gallery .file"))
    assert texts(page, "#filters [name=class] option")[1:] == list(NAMES.values())
    assert set(texts(page, "#class-table tbody th")) == set(NAMES.values())
    assert not page.locator("img[src=x]").count()


def test_the_verdict_and_the_tables_need_no_script(visit):
    page, with_script = visit(java_script_enabled=False), visit()
    assert page.is_visible("text=What to do next") and not page.is_visible("#threshold")
    assert page.locator("section").first.get_attribute("class") == "verdict"
    assert texts(page, "#errors td") == texts(with_script, "#errors td")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_phone_in_both_colour_schemes(visit, scheme):
    page = visit(viewport={"width": 360, "height": 700}, color_scheme=scheme)
    for summary in page.locator("summary").all():
        summary.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(colour[4:].split(",")[0]) < 60) == (scheme == "dark")
    page.click("#gallery button")
    assert page.locator("#stage").bounding_box()["width"] == 360
    page.click("#next"), page.click("#close")


def test_kinds_differ_in_more_than_colour(visit):
    page = visit()
    slide(page, 0.3)
    show_all(page)
    lines = page.eval_on_selector_all(
        "#gallery [data-mark] rect:not(.shadow)",
        "all => all.map(r => getComputedStyle(r)).map(s => s.strokeWidth + s.strokeDasharray)",
    )
    assert len(set(lines)) == len(set(texts(page, "#legend i"))) == len(Kind) + 1


def test_beyond_its_budget_it_keeps_the_worst_and_counts_all(visit, fake, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_BYTES", 300_000)
    monkeypatch.setattr(gallery, "MOST_OUTCOMES", 600)
    cli("report", fake.run, "--output", tmp_path / "small.html")
    page = visit(tmp_path / "small.html")
    pictures, kept = page.locator("[id^=picture-]").count(), count(page)
    assert 0 < pictures < kept < 40 and matrix(page) == BEST.confusion
    note = page.text_content("#budget")
    assert f"worst {pictures} of 40 photos" in note and f"boxes of the worst {kept}." in note
    show_all(page)
    assert page.locator("#gallery li:first-child image").count()
    assert page.locator("#gallery .absent").count() == kept - pictures


def test_a_mask_is_drawn_as_its_outline(visit, fake, tmp_path):
    (image,) = fake_run.evaluated([0])
    found = image.detections
    pasted = map(drawing.pasted_mask, found.masks, found.boxes, [image.size] * len(found.boxes))
    image.detection_masks.extend(coco.encode(pasted))
    data = support.example_bytes(support.features(0) | {"object/class/text": [NAMES[1]]})
    record = decoder.parse(data, "", label_map.load(str(fake.labels)))
    errors = ErrorReport(analysis.analyze([image], NAMES), 1, "")
    shown = gallery.of_run(errors.analysis, [gallery.Photo([image], lambda: record)], [])
    text = html_report.page(run.status(str(fake.run)), errors, shown)
    (tmp_path / "masks.html").write_text(text, encoding="utf-8")
    page = visit(tmp_path / "masks.html")
    top, left, bottom, right = found.boxes[0] * 10_000
    # The fake's masks are the lower left half of their boxes.
    points = [[left + (right - left) * x, top + (bottom - top) * (1 - x)] for x in (0.2, 0.8)]
    inside = page.locator("#gallery [data-mark=found] path").first.evaluate(
        "(path, points) => points.map(([x, y]) => path.isPointInFill({x, y}))",
        np.array(points, float).tolist(),
    )
    assert inside == [True, False]


def test_it_works_in_a_notebooks_frame(visit, fake, tmp_path):
    text = html.escape((fake.run / "report.html").read_text(encoding="utf-8"))
    frame = f'<meta charset=utf-8><iframe sandbox=allow-scripts width=900 srcdoc="{text}"></iframe>'
    (tmp_path / "notebook.html").write_text(frame, encoding="utf-8")
    inner = visit(tmp_path / "notebook.html").frame_locator("iframe")
    inner.locator("nav >> text=Labels to check").click()
    inner.locator("#suspects input").first.check()
    assert inner.locator("#save").text_content() == "Save 1 ticked as CSV"


def test_two_runs_show_their_fields_and_the_objects_that_only_one_finds(visit, fake, monkeypatch):
    monkeypatch.chdir(fake.folder)
    cli("report", "run", "other")
    page = visit(fake.folder / "other/comparison.html")
    assert texts(page, "#config td") == [
        *("train_config.batch_size", "4", "2"),
        *("train_config.seed", "0", "1"),
    ]
    ours, theirs = (
        {(one.image, one.label): one.labelled for one in found.outcomes if one.kind is Kind.FOUND}
        for found in (BEST, analysis.analyze(fake_run.evaluated(fake_run.TEST, 1), NAMES))
    )
    for pair, (finder, other) in enumerate([(theirs, ours), (ours, theirs)]):
        only = [finder[key] for key in finder.keys() - other.keys()]
        choose(page, pair=pair, **{"class": ""})
        assert count(page) == len(only) > 0
        choose(page, **{"class": 2})
        assert count(page) == only.count(2)
    page.click("#gallery button")
    assert [text[1:].split(":")[0] for text in texts(page, "#viewer-marks li")] == ["run", "other"]
