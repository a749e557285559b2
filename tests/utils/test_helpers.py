import contextlib
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from object_detection.core import standard_fields
from object_detection.dataset_tools import tf_record_creation_util
from object_detection.evaluation import drawing
from object_detection.storage import tfrecord
from object_detection.utils import (
    config_util,
    dataset_util,
    label_map_util,
    ops,
    visualization_utils,
)
from tests import support


def test_a_config_is_edited_and_saved(project):
    configs = config_util.get_configs_from_pipeline_file(
        project.config, config_override="train_config { max_to_keep: 9 }"
    )
    configs["model"].ssd.num_classes = 7
    configs["eval_input_config"].label_map_path = "größe.pbtxt"
    config_util.save_pipeline_config(
        config_util.create_pipeline_proto_from_configs(configs), project.folder / "new"
    )
    again = config_util.get_configs_from_pipeline_file(project.folder / "new/pipeline.config")
    assert (again["model"].ssd.num_classes, again["train_config"].max_to_keep) == (7, 9)
    assert again["eval_input_configs"][0].label_map_path == "größe.pbtxt"


def test_label_maps(tmp_path):
    path = tmp_path / "map.pbtxt"
    path.write_text("item { id: 1 name: '/m/a' display_name: 'cat' } item { id: 3 name: 'dog' }")
    assert label_map_util.get_label_map_dict(path) == {"/m/a": 1, "dog": 3}
    assert label_map_util.get_label_map_dict(path, True, True) == {
        "background": 0,
        "cat": 1,
        "2": 2,
        "dog": 3,
    }
    assert label_map_util.convert_label_map_to_categories(
        label_map_util.load_labelmap(path), 2, False
    ) == [{"id": 1, "name": "/m/a"}]
    assert label_map_util.create_category_index_from_labelmap(path) == {
        1: {"id": 1, "name": "cat"},
        3: {"id": 3, "name": "dog"},
    }


def test_features():
    assert dataset_util.int64_feature(3).int64_list.value == [3] and dataset_util.bytes_feature(
        b"a"
    ).bytes_list.value == [b"a"]
    assert dataset_util.float_list_feature([]).WhichOneof("kind") == "float_list"


def test_boxes_are_drawn_in_place_above_the_threshold():
    image, boxes = (
        np.zeros((100, 200, 3), np.uint8),
        np.array([[0.3, 0.1, 0.6, 0.4], [0.3, 0.6, 0.6, 0.9]]),
    )
    visualization_utils.visualize_boxes_and_labels_on_image_array(
        image, boxes, [1, 1], [0.9, 0.2], {1: {"name": "żółw"}}, use_normalized_coordinates=True
    )
    assert image[45, 21].any() and not image[45, 50].any() and not image[:, 110:].any()


def test_box_masks_become_image_masks_as_in_evaluation():
    mask, box = np.random.default_rng(0).random((5, 5)).astype(np.float32), [0.21, 0.13, 0.77, 0.62]
    pasted = ops.reframe_box_masks_to_image_masks(mask[None], [box], 40, 30).numpy()
    assert pasted.any() and ((pasted[0] > 0.5) == drawing.pasted_mask(mask, box, (40, 30))).all()
    assert ops.reframe_box_masks_to_image_masks(
        np.zeros((0, 5, 5), np.float32), np.zeros((0, 4)), 40, 30
    ).shape == (0, 40, 30)


def test_tutorials_import_them_from_inside_the_package_without_tensorflow():
    code = (
        "from utils import config_util, dataset_util, label_map_util, ops, visualization_utils;"
        "from object_detection.core import standard_fields;"
        "from object_detection.dataset_tools import tf_record_creation_util;"
        "import sys; assert 'tensorflow' not in sys.modules;"
        "found = label_map_util.create_categories_from_labelmap('data/mscoco_label_map.pbtxt');"
        "print(len(found), found[17], found[-1])"
    )
    out = support.script("-c", code, cwd=support.ROOT / "object_detection").out
    assert out.strip() == "80 {'id': 19, 'name': 'horse'} {'id': 90, 'name': 'toothbrush'}"


def test_voc_files_are_read_as_in_tf1(tmp_path):
    xml = "<a><f>x</f><e/><f>y</f><object><n>1</n></object><object><n>2</n></object></a>"
    assert dataset_util.recursive_parse_xml_to_dict(ElementTree.fromstring(xml)) == {
        "a": {"f": "y", "e": None, "object": [{"n": "1"}, {"n": "2"}]}
    }
    (tmp_path / "train.txt").write_bytes("\ufeffa 1\r\n żółw  -1\r\nc\r\n \r\n".encode())
    assert dataset_util.read_examples_list(tmp_path / "train.txt") == ["a", "żółw", "c"]


def test_shards_are_written_and_closed(tmp_path):
    with contextlib.ExitStack() as stack:
        writers = tf_record_creation_util.open_sharded_output_tfrecords(stack, tmp_path / "x", 2)
        writers[1].write(standard_fields.TfExampleFields.object_bbox_ymin.encode())
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "x-00000-of-00002": b"",
        "x-00001-of-00002": tfrecord.frame(b"image/object/bbox/ymin"),
    }


def test_the_four_ways_to_draw_a_box_agree():
    box, blank = [0.25, 0.125, 0.75, 0.5], np.zeros((80, 160, 3), np.uint8)
    arrays, pictures = [blank.copy(), blank.copy()], [Image.fromarray(blank) for _ in range(2)]
    visualization_utils.draw_bounding_box_on_image_array(arrays[0], *box, "blue", 2, ["cat"])
    visualization_utils.draw_bounding_boxes_on_image_array(arrays[1], [box], "blue", 2, [["cat"]])
    visualization_utils.draw_bounding_box_on_image(
        pictures[0], 20, 20, 60, 80, (0, 0, 255), 2, ["cat"], use_normalized_coordinates=False
    )
    visualization_utils.draw_bounding_boxes_on_image(pictures[1], [box], "blue", 2, [["cat"]])
    first = arrays[0]
    assert first[40, 21].tolist() == [0, 0, 255] and first[:19].any() and not first[40, 50].any()
    assert all(np.array_equal(first, other) for other in (arrays[1], *pictures))
    with pytest.raises(ValueError, match=r"\[N, 4\]"):
        visualization_utils.draw_bounding_boxes_on_image_array(blank, np.array(box))


def test_a_mask_is_drawn_and_the_image_saved(tmp_path):
    image = np.full((4, 4, 3), 100, np.uint8)
    visualization_utils.draw_mask_on_image_array(image, np.eye(4, dtype=np.uint8))
    assert image[0, :2].tolist() == [[162, 60, 60], [100, 100, 100]]
    visualization_utils.save_image_array_as_png(image, tmp_path / "a.png")
    assert np.array_equal(Image.open(tmp_path / "a.png"), image)
    assert (tmp_path / "a.png").read_bytes() == visualization_utils.encode_image_array_as_png_str(
        image
    )


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("from object_detection.builders import dataset_builder", "legacy.train"),
        ("from object_detection.legacy import trainer", "legacy.train"),
        ("from object_detection import model_hparams", "model_main"),
        ("from object_detection import exporter", "export_inference_graph"),
        ("from object_detection import model_lib_v2", "model_main_tf2"),
        ("from object_detection import exporter_lib_v2", "exporter_main_v2"),
    ],
)
def test_an_old_copy_of_a_tf1_script_is_told_what_to_run(line, command):
    with pytest.raises(
        ImportError, match=f"internal to the old trainer.*python -m object_detection.{command}"
    ):
        exec(line)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("from object_detection.utils import colab_utils", "object-detection init"),
        ("import object_detection.model_lib_v2", "model_main_tf2"),
        ("from object_detection.utils.shape_utils import pad_tensor", "label_map_util"),
        ("from object_detection.metrics import coco_tools", "object-detection eval"),
        ("from object_detection.models.keras_models import resnet_v1", "pipeline.config"),
        ("from object_detection.protos import center_net_pb2", "not supported"),
    ],
)
def test_any_other_old_module_gets_a_fix_that_suits_it(line, fix):
    with pytest.raises(ModuleNotFoundError, match=fix):
        exec(line)


COSINE = "cosine_decay_learning_rate { learning_rate_base: 0.25 warmup_learning_rate: 0.125 }"


@pytest.mark.parametrize(
    ("key", "value", "changed"),
    [
        ("batch_size", 7.6, ["batch_size: 8"]),
        ("train_steps", 55, ["num_steps: 55"]),
        ("learning_rate", 0.5, ["learning_rate_base: 0.5", "warmup_learning_rate: 0.25"]),
        ("momentum_optimizer_value", 1.5, ["momentum_optimizer_value: 1"]),
        (
            "classification_localization_weight_ratio",
            3,
            ["classification_weight: 3", "localization_weight: 1"],
        ),
        ("eval_input_path", ["b", "c"], ['input_path: "b"', 'input_path: "c"']),
        ("train_input_path", "a", ['input_path: "a"']),
        ("label_map_path", "l", ['label_map_path: "l"'] * 2),
        ("label_map_path", "", []),
        ("batch_size", None, []),
        ("num_classes", 11, ["num_classes: 11"]),
        ("model.ssd.num_classes", 5, ["num_classes: 5"]),
        ("eval_input_configs::shuffle", False, ["shuffle: false"]),
    ],
)
def test_external_params_change_what_they_do_in_tf2(project, key, value, changed):
    project.configure(optimizer=f"momentum_optimizer {{ learning_rate {{ {COSINE} }} }}")
    configs = config_util.get_configs_from_pipeline_file(project.config)
    before = str(config_util.create_pipeline_proto_from_configs(configs)).splitlines()
    assert config_util.merge_external_params_with_configs(configs, None, {key: value}) is configs
    after = str(config_util.create_pipeline_proto_from_configs(configs)).splitlines()
    assert [line.strip().removesuffix(".0") for line in after if line not in before] == changed


@pytest.mark.parametrize("key", ["train_config.nope", "eval_input_configs:no:shuffle"])
def test_an_external_param_that_is_unknown_is_refused(project, key):
    configs = config_util.get_configs_from_pipeline_file(project.config)
    with pytest.raises(ValueError, match=key):
        config_util.merge_external_params_with_configs(configs, kwargs_dict={key: 1})
