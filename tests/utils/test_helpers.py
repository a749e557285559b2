import numpy as np

from object_detection.evaluation import drawing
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


def test_tutorials_import_them_from_inside_the_package(project):
    code = (
        "from utils import label_map_util, visualization_utils;"
        f" print(label_map_util.get_label_map_dict({str(project.labels)!r}))"
    )
    assert "'disc': 2" in support.script("-c", code, cwd=support.ROOT / "object_detection").out
