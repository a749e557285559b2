"""The config that init writes."""

import numpy as np
import pytest
from google.protobuf import text_format

from object_detection.config import loader, starter
from object_detection.config.pipeline import Message, Source, blocks
from object_detection.zoo import catalog

ZOO = starter.StartingWeights("zoo:x")


def written(name, most_objects=1):
    model = loader.load(Source(str(catalog.starting_configs()[name]))).message.model
    boxes = np.array([[1, 0, 0, side, side, 1000, 1000] for side in (0.25, 0.3, 0.4)])
    facts = starter.DataFacts("a", "b", "c", {1: "cat"}, 200, boxes, most_objects)
    return text_format.Parse(starter.config_text(model, ZOO, facts, None), Message())


@pytest.mark.parametrize("name", ["ssdlite_mobilenet_v2", "faster_rcnn_inception_v2"])
@pytest.mark.parametrize(("most", "limit"), [(66, 100), (67, 150), (150, 250), (700, 1050)])
def test_limits_lie_above_the_most_objects_in_a_photo(name, most, limit):
    message = written(name, most)
    (nms,) = (one for _, one in blocks(message) if hasattr(one, "max_total_detections"))
    assert min(nms.max_total_detections, nms.max_detections_per_class) >= limit
    assert message.eval_config.max_detections_per_image == limit
    assert message.train_input_reader.max_number_of_boxes == limit
    assert message.eval_input_reader[0].max_number_of_boxes == limit
    if message.model.HasField("faster_rcnn"):
        assert message.model.faster_rcnn.first_stage_max_proposals >= limit
