"""The best checkpoint under default settings, and the controls that act on scores."""

import pytest

import object_detection as od
from object_detection.engine.config_watcher import ConfigWatcher
from object_detection.evaluation.evaluator import Evaluator
from object_detection.runs import layout
from object_detection.runs.event_files import events
from object_detection.storage import files, locks
from tests import support
from tests.support import cli

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]


@pytest.fixture
def scores(monkeypatch):
    """Gives each evaluation the mAP of its step in this dict, 0.1 by default, or its exception."""
    wanted, real = {}, Evaluator.evaluate

    def evaluate(self, sets, values, step, *rest):
        if isinstance(value := wanted.get(step, 0.1), Exception):
            raise value
        for result in real(self, sets, values, step, *rest):
            result.score.metrics["mAP"] = value
            yield result

    monkeypatch.setattr(Evaluator, "evaluate", evaluate)
    return wanted


def export(project):
    flags = f"--trained_checkpoint_prefix={project.run}", f"--output_directory={project.run}/out"
    return cli("export", *flags, "--noself_check").err


def test_the_best_is_kept_unasked_and_its_loss_is_told(project, scores):
    scores[3] = 0.58
    log = project.configure("num_steps: 9 eval_interval_steps: 3 max_to_keep: 1").train().err
    assert project.steps() == [3, 9]
    assert "step 9 (mAP 0.1000), is 0.4800 below the best" in log
    assert "model.ckpt-3 " in log.splitlines()[-1] and "export" in log.splitlines()[-1]
    assert "is gone" not in cli("status", project.run).out
    layout.delete(str(project.run), layout.our_files(3))
    cli("report", project.run, "--noanalyze")
    page = (project.run / "report.html").read_text(encoding="utf-8")
    for text in (cli("status", project.run).out, page, export(project)):
        assert "step 3 (mAP 0.5800), is gone. The best that is left is step 9 (mAP 0.1000)" in text


def test_an_eval_beside_the_trainer_protects_the_best_of_each_measurement(project, scores):
    scores.update({1: 0.9, 2: 0.5})
    log = project.configure("num_steps: 2 save_interval_steps: 1 max_to_keep: 3").train().err
    assert log.endswith("--eval_all_checkpoints\n") and not project.events("eval")
    cli("eval", *project.eval_flags(), "--eval_all_checkpoints")
    project.edit("num_steps: 2", "num_steps: 7").train()
    assert project.steps() == [1, 5, 6, 7]
    support.write_records(project.folder / "test.record", map(support.features, range(50, 53)))
    scores.update({1: 0.1, 5: 0.3})
    cli("eval", *project.eval_flags(), "--eval_all_checkpoints")
    project.edit("num_steps: 7", "num_steps: 11").train()
    assert project.steps() == [1, 5, 9, 10, 11] and project.status()["best_step"] == 5


def test_failed_evaluations_keep_the_spread_and_end_with_their_cause(project, scores):
    scores.update(dict.fromkeys(range(30), ValueError("no memory")))
    text = "num_steps: 20 save_interval_steps: 1 eval_interval_steps: 2 max_to_keep: 1 keep_best {}"
    log = project.configure(text).train(code=1).err
    assert "ERROR: No evaluation of this run has succeeded" in log and "no memory" in log[-600:]
    assert len(project.steps()) == 6 and project.steps()[0] < 8
    scores.clear()
    project.train()
    assert len(project.steps()) == 6 and project.status()["best_step"] == 20


def test_a_run_in_several_starts_lowers_its_rate_as_one_start_does(project, scores):
    rules = (
        "num_steps: 12 seed: 1 eval_interval_epochs: 0.5 save_summaries_steps: 1 keep_steps: 5 "
        "max_to_keep: 1 reduce_on_plateau { patience: 1 factor: 0.5 }"
    )
    assert "Epoch 2 of 2" in project.configure(rules).train(run=project.folder / "whole").err
    project.configure(rules + " stop_after_secs: 0.001")
    assert "in time for stop_after_secs" in project.train().err

    def crash(step, losses):
        if step == 8:
            raise ZeroDivisionError

    hook = od.Hook()
    hook.after_step = crash
    with pytest.raises(ZeroDivisionError):
        od.train(project.configure(rules).config, project.run, [hook])
    cli("rewind", project.run, "5")
    project.train()
    whole = support.weights(project.folder / "whole", 12)
    support.assert_same_weights(whole, support.weights(project.run, 12))
    rates = {e["step"]: e["metrics"] for e in project.events("train")}
    tag = "LearningRate/LearningRate/learning_rate"
    assert [rates[s][tag] / 0.003 for s in (6, 7, 9, 10)] == pytest.approx([1, 0.5, 0.5, 0.25])
    assert [e["step"] for e in project.events("eval")] == [1, 3, 6, 6, 9, 12]
    status = cli("status", project.run).out
    assert "every 0.5 epochs (3 steps)" in status and "rate is 0.125 of its schedule" in status


def test_the_new_rules_are_live_and_described(project, scores, capsys):
    scores[8] = 0.95
    rules = "keep_steps: 7 save_interval_epochs: 1 keep_spread: 6 early_stopping { target: 0.9 }"
    project.configure("eval_interval_steps: 4 num_steps: 99")

    def edit(step, losses):
        if step == 1:
            project.edit("num_steps: 99", f"num_steps: 99 {rules} stop_after_secs: 900 # new")

    hook = od.Hook()
    hook.after_step = edit
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("object_detection.engine.config_watcher.POLL_SECONDS", 0.01)
        real = ConfigWatcher.take

        def take(self):
            support.wait_for(lambda: not self._accepted.empty() or "# new" in self.current.text)
            return real(self)

        patch.setattr(ConfigWatcher, "take", take)
        od.train(project.config, project.run, [hook])
    assert project.steps() == [0, 4, 6, 7, 8]
    assert "mAP has reached the target of 0.9" in capsys.readouterr().err
    assert "already stopped early" in project.train().err
    words = cli("check", project.config, "--config_only").out
    for phrase in ("every epoch", "at step 7", "6 more spread", "reaches 0.9", "within 15 min"):
        assert phrase in words


def curve(folder):
    paths = sorted(folder.glob("events.out.*"))
    return [one.step for path in paths for one in events.read(str(path)) if one.summary.value]


def test_rewind_sets_the_later_steps_aside_and_redraws_the_curves(trained):
    before = support.contents(trained.run)
    assert "0, 50, 100, 150 and 200" in cli("rewind", trained.run, "120", code=2).err
    assert '"best"' in cli("rewind", trained.run, "last", code=2).err
    with locks.held(str(trained.run / "trainer.lock"), 0):
        assert "Stop the trainer" in cli("rewind", trained.run, "100", code=2).err
    assert support.contents(trained.run) == before
    best = trained.status()["best_step"]
    assert f"from step {best}." in cli("rewind", trained.run, "best").out
    assert "2 later checkpoints (150 and 200)" in cli("rewind", trained.run, "100").out
    assert "goes back to step 100" in cli("status", trained.run).out
    cli("rewind", trained.run, "200")
    assert (trained.run / "checkpoint").read_bytes() == before[trained.run / "checkpoint"]
    cli("rewind", trained.run, "50")
    trained.edit("num_steps: 200", "num_steps: 60").train()
    assert support.steps(trained.run / "set_aside/1") == [100, 150, 200]
    assert curve(trained.run) == [20, 40, 60] and curve(trained.run / "eval_0") == [50, 60]


def test_scoring_every_checkpoint_lists_the_folder_as_often_for_more(project, monkeypatch):
    project.configure("num_steps: 9 save_interval_steps: 1 max_to_keep: 0").train()
    cli("eval", *project.eval_flags(), "--run_once")
    calls, names, counts = [], files.names, []
    monkeypatch.setattr(files, "names", lambda folder: calls.append(folder) or names(folder))
    for number in range(2):
        calls.clear()
        cli("eval", *project.eval_flags(), "--eval_all_checkpoints")
        counts.append(calls.count(str(project.run)))
        if not number:
            assert curve(project.folder / "eval") == list(range(10))
            cli("rewind", project.run, "3")
            project.edit("num_steps: 9", "num_steps: 5 seed: 3").train()
    assert counts[0] == counts[1], "nine checkpoints, and then two"
    assert curve(project.folder / "eval") == list(range(6))


@pytest.mark.parametrize("by", ["a copy", "eval"])
def test_a_best_by_training_images_says_so_wherever_it_is_named(project, by):
    if by == "eval":
        project.edit("test.record", "train.record").train()
        log = cli("eval", *project.eval_flags(), "--eval_all_checkpoints").err
    else:
        support.write_records(project.folder / "test.record", map(support.features, range(6)))
        log = project.configure("num_steps: 2 eval_interval_steps: 2").train().err
    cli("report", project.run, "--noanalyze")
    page = (project.run / "report.html").read_text(encoding="utf-8")
    for text in (log[-900:], cli("status", project.run).out, page, export(project)):
        assert "images that the model is trained on" in text
