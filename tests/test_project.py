"""Generated files and docs stay in step with what they describe."""

import csv
import importlib
import re

import pytest

from object_detection.cli.main import COMMANDS
from object_detection.config import catalog, loader
from object_detection.config.pipeline import Source
from object_detection.exporting import inference_graph
from tests import support
from tests.support import ROOT, SHARED
from tools import compile_protos, field_reference


def messages():
    waiting = [
        message
        for path in (ROOT / "protos").glob("*.proto")
        if path.stem not in ("bundle", "onnx")  # They are in no config.
        for message in importlib.import_module(
            f"object_detection.protos.{path.stem}_pb2"
        ).DESCRIPTOR.message_types_by_name.values()
    ]
    for message in waiting:
        waiting += message.nested_types
    return waiting


def test_the_generated_code_is_fresh():
    assert compile_protos.STAMP.read_text() == compile_protos.fingerprint(), "run `make protos`"


def test_the_reference_explains_every_field():
    page = field_reference.PAGE.read_text(encoding="utf-8")
    assert page == field_reference.page(), "run `make protos`"
    for message in messages():
        sections = "".join(re.findall(rf"(?ms)^## {message.name}\n(.*?)(?=^## |\Z)", page))
        for field in message.fields:
            assert re.search(rf"(?m)^\| `{field.name}` \|.*\| \S[^|]* \|$", sections), (
                field.full_name
            )


@support.needs_shared
def test_fields_have_tf1s_numbers():
    with open(SHARED / "spec/schema.tsv") as rows:
        theirs = {
            (row["message"].rpartition(".")[2], row["field"]): int(row["number"])
            for row in csv.DictReader(rows, delimiter="\t")
        }
    ours = {
        (message.name, field.name): field.number
        for message in messages()
        for field in message.fields
    }
    shared = ours.keys() & theirs.keys()
    assert len(shared) > 400 and {key: ours[key] for key in shared} == {
        key: theirs[key] for key in shared
    }


PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
}


def test_the_docs_name_every_command_model_and_config():
    commands, models = PAGES[ROOT / "docs/commands.md"], PAGES[ROOT / "docs/models.md"]
    assert not [name for name in COMMANDS if f"## {name}\n" not in commands]
    assert not [name for name in catalog.EXTRACTORS if f"`{name}`" not in models]
    configs, everything = (ROOT / "configs").rglob("*.config"), "".join(PAGES.values())
    assert not [path for path in configs if path.name not in everything]


def anchors(text):
    """Returns the names that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_links_in_the_docs_lead_to_files_and_headings():
    broken = []
    for page, text in PAGES.items():
        prose = re.sub(r"(?s)```.*?```", "", text)
        for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose):
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and anchor not in anchors(PAGES.get(target, ""))):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken


@support.needs_shared
@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "path",
    sorted(path for path in (ROOT / "configs/models").iterdir() if "tf2_" not in path.name),
    ids=lambda path: path.stem,
)
def test_a_starting_config_has_the_variables_of_its_zoo_model(path):
    """TF2's configs are compared with their zoo's tables in config/test_tf2_user_files.py."""
    pipeline = loader.load(Source(str(path)))
    zoo = (
        SHARED
        / "user_files/zoo"
        / f"{pipeline.message.train_config.fine_tune_checkpoint.removeprefix('zoo:')}.tsv"
    )
    table = zoo if zoo.exists() else SHARED / "reference" / path.stem / "variables.tsv"
    if not table.exists():
        pytest.skip("no table of its variables")
    pipeline.detector.num_classes = 90 if zoo.exists() else 3
    with open(table) as rows:
        theirs = {row["name"]: row["shape"] for row in csv.DictReader(rows, delimiter="\t")}
    ours = {
        name: "x".join(map(str, shape))
        for name, shape in inference_graph.weight_shapes(pipeline.message.model).items()
    }
    assert {name: theirs.get(name) for name in ours} == ours
