"""What TF2's tutorials do: check the installation, and detect straight from a checkpoint."""

import numpy as np
import pytest

import object_detection as od
from object_detection.builders import model_builder
from object_detection.system.runtime import tf2
from object_detection.utils import config_util
from tests import shallow_backbones, support

MODEL = support.SSD.replace('_v1"', '_v1_keras"')
IMAGE = np.asarray(support.decoded(support.features(0)["encoded"][0]))[None]
pytestmark = pytest.mark.usefixtures("shallow_backbone")


def built(config, prefix=None):
    configs = config_util.get_configs_from_pipeline_file(config)
    model = model_builder.build(model_config=configs["model"], is_training=False)
    tf2.train.Checkpoint(model=model).restore(prefix).expect_partial()
    return model


def detect(model, image, traced=False):
    def run(image):
        image, shapes = model.preprocess(image)
        predictions = model.predict(image, shapes)
        return model.postprocess(predictions, shapes), predictions

    return (tf2.function(run) if traced else run)(tf2.constant(image, tf2.float32))[0]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = support.Project(tmp_path_factory.mktemp("tutorial")).configure(model=MODEL)
    flags = (project.flags()[0], f"--output_directory={project.folder}/tf2")
    with pytest.MonkeyPatch.context() as patch:
        shallow_backbones.install(patch)
        project.train()
        support.cli(
            "old_scripts.exporter_main_v2", *flags, f"--trained_checkpoint_dir={project.run}"
        )
    return project


@pytest.mark.parametrize("traced", [False, True], ids=["eager", "function"])
@pytest.mark.parametrize("folder", ["run", "tf2/checkpoint"])
def test_it_finds_what_the_export_does(finished, folder, traced):
    prefix = tf2.train.latest_checkpoint(str(finished.folder / folder))
    found = detect(built(finished.config, prefix), IMAGE, traced)
    expected = tf2.saved_model.load(str(finished.folder / "tf2/saved_model"))(IMAGE)
    expected["detection_classes"] -= 1
    assert found.keys() == expected.keys() and found["num_detections"][0] > 0
    for key, value in expected.items():
        np.testing.assert_allclose(found[key], value, atol=1e-5, err_msg=key)


@pytest.mark.parametrize("traced", [False, True], ids=["eager", "function"])
def test_a_model_without_weights_says_so(finished, traced):
    with pytest.raises(Exception, match="Nothing was restored"):
        detect(built(finished.config), IMAGE, traced)


def test_training_and_tf1s_models_are_told_what_works(project):
    model = config_util.get_configs_from_pipeline_file(project.config)["model"]
    with pytest.raises(od.InputError, match="model_main_tf2"):
        model_builder.build(model, is_training=True)
    with pytest.raises(od.InputError, match=r"object_detection\.Detector"):
        model_builder.build(model, is_training=False)
    model.ssd.feature_extractor.type = "ssd_mobilenet_v9"
    with pytest.raises(od.InputError, match="unknown ssd model"):
        model_builder.build(model, is_training=False)


def test_any_export_can_be_called_and_has_tf1s_names(trained):
    od.export(trained.run, trained.folder / "export", self_check=False)
    folder = str(trained.folder / "export/saved_model")
    expected = support.run_frozen(trained.folder / "export", IMAGE)["detection_scores"]
    saved = tf2.saved_model.load(folder)
    by_signature = saved.signatures["serving_default"](inputs=tf2.constant(IMAGE))
    with tf2.Graph().as_default(), tf2.compat.v1.Session() as session:
        tf2.compat.v1.saved_model.load(session, ["serve"], folder)
        by_name = session.run("detection_scores:0", {"image_tensor:0": IMAGE})
    for scores in (saved(IMAGE)["detection_scores"], by_signature["detection_scores"], by_name):
        np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["model_builder_test", "model_builder_tf2_test"])
def test_the_install_check_ends_with_ok(name):
    result = support.script(f"object_detection/builders/{name}.py")
    assert result.out.endswith("\nOK\n") and "TensorFlow" in result.out and "Ran 4" in result.out
