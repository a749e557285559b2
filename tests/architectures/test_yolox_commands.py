"""YOLOX through the commands."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from object_detection.exporting import formats
from object_detection.system.runtime import tflite_schema as schema
from tests import support, yolox_onnx

MODEL = """ssd {
  num_classes: 2
  image_resizer { fixed_shape_resizer { height: 64 width: 96 } }
  feature_extractor {
    type: "yolox_nano" pad_to_multiple: 32 frozen_stages: 3
    conv_hyperparams { activation: SWISH batch_norm { scale: true decay: 0.9 } }
  }
  post_processing { batch_non_max_suppression { score_threshold: 0.001 } score_converter: SIGMOID }
}"""


@pytest.mark.exhaustive
def test_it_fine_tunes_resumes_exactly_and_exports(project):
    weights = yolox_onnx.write(project.folder / "nano.onnx").replace("\\", "/")
    train = f"""num_steps: 6 seed: 1 fine_tune_checkpoint: "{weights}"
        fine_tune_checkpoint_type: "full" data_augmentation_options {{ mosaic {{}} end_step: 5 }}"""
    project.configure(train, model=MODEL)
    assert "restored 532 of 538" in support.cli("check", project.config).text
    assert "Trains YOLOX (yolox_nano)" in project.train("--num_clones=2", "--clone_on_cpu").err
    other = project.folder / "other"
    project.edit("num_steps: 6", "num_steps: 3").train(
        "--num_clones=2", "--clone_on_cpu", run=other
    )
    project.edit("num_steps: 3", "num_steps: 6").train(
        "--num_clones=2", "--clone_on_cpu", run=other
    )
    first, last = (support.weights(project.run, step) for step in (0, 6))
    support.assert_same_weights(last, support.weights(other, 6))
    for name in (name for name in first if name.endswith(("weights", "moving_mean"))):
        is_frozen = any(f"CSPDarknet/{part}/" in name for part in ("stem", "stage_2", "stage_3"))
        if is_frozen or "CSPDarknet" in name:
            assert np.array_equal(first[name], last[name]) == is_frozen, name

    export = project.folder / "export"
    flags = (f"--trained_checkpoint_prefix={project.run}", f"--output_directory={export}")
    support.cli("export", *flags, "--tflite", "--onnx", "--opencv")  # Each file checks itself.
    assert len(formats.in_folder(str(export))) == 5
    support.cli("report", project.run)


@pytest.mark.exhaustive
def test_an_uneven_stem_is_equalized_in_integers(project):
    path = yolox_onnx.write(project.folder / "nano.onnx").replace("\\", "/")
    model = onnx.load(path)
    stem = next(one for one in model.graph.initializer if one.dims[1:] == [12, 3, 3])
    kernel = numpy_helper.to_array(stem).copy()
    kernel[0] *= 100
    stem.CopyFrom(numpy_helper.from_array(kernel, stem.name))
    onnx.save(model, path)
    train = f'num_steps: 1 seed: 1 fine_tune_checkpoint: "{path}" fine_tune_checkpoint_type: "full"'
    project.configure(train, model=MODEL).train()
    export = project.folder / "export"
    flags = (f"--trained_checkpoint_prefix={project.run}", f"--output_directory={export}")
    support.cli("export", *flags, "--tflite=uint8", "--allow_loss")  # It has learnt nothing.
    graph = schema.ModelT.InitFromPackedBuf((export / "model.tflite").read_bytes(), 0).subgraphs[0]
    results = [graph.tensors[op.outputs[0]] for op in graph.operators]
    after_stem = next(one for one in results if list(one.shape) == [1, 32, 48, 16])
    assert after_stem.quantization.scale[0] <= 2.001 / 255
    types = {graph.tensors[n].type for op in graph.operators[:-1] for n in op.inputs if n >= 0}
    assert schema.TensorType.FLOAT32 not in types
