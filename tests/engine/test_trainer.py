"""The loop and its hooks, with a fake step and a fake clock."""

import math
from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from google.protobuf import text_format

from object_detection.common.errors import InputError
from object_detection.engine.hooks import checkpoint
from object_detection.engine.hooks.checkpoint import CheckpointHook
from object_detection.engine.hooks.evaluation import EvaluationHook
from object_detection.engine.hooks.stopping import (
    Diverged,
    DivergenceHook,
    SignalHook,
    StopHook,
    TimeLimitHook,
)
from object_detection.engine.hooks.user import Hook, StopTraining, UserHooks, checked
from object_detection.engine.signals import StopRequest
from object_detection.engine.state import StepResult, StopReason
from object_detection.engine.trainer import Trainer
from object_detection.evaluation.structures import EvaluationResult
from object_detection.policy.cadence import Cadence, Moment
from object_detection.policy.rules import Rules
from object_detection.policy.scores import Measurement, Score
from object_detection.protos import train_pb2


class World:
    """A stand-in for the model, the evaluator and the run folder. A step takes one second."""

    def __init__(self, config, evaluation_seconds=0, user_hook=None):
        self.now, self.step, self.loss = 0.0, 0, 1.0
        self.saved, self.evaluated, self.at = {}, [], {}
        self.evaluation_seconds = evaluation_seconds
        self.request = StopRequest(pytest.fail)
        manager = SimpleNamespace(
            run=SimpleNamespace(checkpoints=self.saved, prefix=str),
            set_rules=lambda *_: None,
            note_rules=lambda *_: None,
            sweep=lambda: None,
            add_score=lambda score, *_: score.step == 3,
            save=lambda one, *_: self.saved.update({one.step: one}),
        )
        hooks = [
            SignalHook(self.request),
            DivergenceHook(),
            UserHooks([user_hook or Hook()], self.request),
            CheckpointHook(manager, lambda: None),
            EvaluationHook(self.evaluate, lambda *_: False, lambda *_: None, lambda: self.now),
            StopHook(
                lambda rule: rule is not None and len(self.evaluated) > rule.patience, self.request
            ),
            TimeLimitHook(0, lambda: 2, lambda: self.now),
        ]
        rules = Rules.of(text_format.Parse(config, train_pb2.TrainConfig()), images=80)
        self.trainer = Trainer(self, Cadence(rules, Moment(0, 0)), hooks, lambda: self.now)

    def run(self, last_step):
        self.at.get(self.step + 1, lambda: None)()
        self.now, self.step = self.now + 1, self.step + 1
        return StepResult(self.step, {"Losses/TotalLoss": self.loss})

    def snapshot(self):
        future = Future()
        future.set_result({})
        return future

    def evaluate(self, values, step, tick):
        self.now += self.evaluation_seconds
        self.at.get(("evaluation", step), lambda: None)()
        tick()
        self.evaluated.append(step)
        yield EvaluationResult(Score(step, {"mAP": None}, Measurement("", 1), "eval_0"), 0, [], [])


@pytest.mark.parametrize(
    ("config", "evaluation_seconds", "reason", "saved", "evaluated"),
    [
        ("num_steps: 7 save_interval_steps: 3", 0, "num_steps", [0, 3, 6, 7], []),
        ("num_steps: 9 save_interval_secs: 4", 0, "num_steps", [0, 4, 8, 9], []),
        ("num_steps: 4 eval_interval_steps: 1", 0, "num_steps", [0, 3, 4], [1, 2, 3, 4]),
        # Training time stands still in an evaluation, so it makes no save due.
        (
            "num_steps: 6 save_interval_secs: 5 eval_interval_steps: 2",
            50,
            "num_steps",
            [0, 5, 6],
            [2, 4, 6],
        ),
        (
            "num_steps: 4 eval_interval_steps: 2",
            checkpoint.LONG_EVALUATION_SECONDS,
            "num_steps",
            [0, 2, 4],
            [2, 4],
        ),
        ("num_steps: 50", 0, "num_steps", list(range(0, 51, 5)), []),
        ("num_steps: 20", 0, "num_steps", [0, 6, 12, 18, 20], []),
        ("num_steps: 50 max_to_keep: 5", 0, "num_steps", [0, 50], []),
        # An epoch is 2.5 steps.
        ("num_steps: 9 save_interval_epochs: 1", 0, "num_steps", [0, 3, 5, 8, 9], []),
        (
            "num_steps: 5 eval_interval_epochs: 0.8 keep_spread: 0",
            0,
            "num_steps",
            [0, 5],
            [2, 4, 5],
        ),
        ("num_steps: 2 save_interval_epochs: 0.01", 0, "num_steps", [0, 1, 2], []),
        ("num_steps: 9 keep_steps: [7, 2, 50]", 0, "num_steps", [0, 2, 7, 9], []),
        ("stop_after_secs: 20", 0, "stop_after_secs", [0, 16], []),
        ("stop_after_secs: 0.1", 0, "stop_after_secs", [0, 1], []),
        ("stop_after_secs: 60 eval_interval_steps: 30", 8, "stop_after_secs", [0, 36], [30, 36]),
        ("stop_after_secs: 20 num_steps: 16 keep_spread: 0", 0, "num_steps", [0, 16], []),
        (
            "num_steps: 60 eval_interval_secs: 1 keep_spread: 0",
            5,
            "num_steps",
            [0, 60],
            [1, 21, 60],
        ),
        (
            "eval_interval_steps: 2 early_stopping { patience: 1 }",
            0,
            "early_stopping",
            [0, 4],
            [2, 4],
        ),
    ],
)
def test_the_rules_decide(config, evaluation_seconds, reason, saved, evaluated):
    world = World(config, evaluation_seconds)
    assert world.trainer.train() is StopReason(reason)
    assert (list(world.saved), world.evaluated) == (saved, evaluated)


@pytest.mark.parametrize("when", [2, ("evaluation", 2)])
def test_a_signal_saves_the_step_and_spares_the_evaluation(when):
    world = World("num_steps: 2 eval_interval_steps: 2")
    world.at[when] = lambda: world.request.receive(15)
    assert world.trainer.train() is StopReason.SIGNAL
    assert (list(world.saved), world.evaluated) == ([0, 2], [])


def test_a_step_that_diverged_is_not_saved():
    world = World("save_interval_steps: 1")
    world.at[3] = lambda: setattr(world, "loss", math.nan)
    with pytest.raises(Diverged, match="step 3"):
        world.trainer.train()
    assert list(world.saved) == [0, 1, 2]


def fail(error):
    raise error


def test_a_bad_record_saves_the_steps_before_it_and_a_failed_evaluation_is_passed_over():
    world = World("eval_interval_steps: 2")
    world.at = {("evaluation", 2): lambda: 1 / 0, 6: lambda: fail(InputError("record 9"))}
    with pytest.raises(InputError):
        world.trainer.train()
    assert (list(world.saved), world.evaluated) == ([0, 5], [4])


@pytest.mark.parametrize("event", ["after_step", "after_evaluation"])
@pytest.mark.parametrize(
    "error", [StopTraining(), KeyError("mine"), SystemExit("mine"), KeyboardInterrupt("mine")]
)
def test_whatever_a_users_hook_raises_the_step_is_saved(event, error):
    hook, saves = Hook(), []
    setattr(hook, event, lambda step, values: step == 4 and fail(error))
    hook.after_save = lambda step, prefix: saves.append(step)
    world = World("eval_interval_steps: 2", user_hook=hook)
    if isinstance(error, StopTraining):
        assert world.trainer.train() is StopReason.HOOK
    else:
        with pytest.raises(type(error), match="mine"):
            world.trainer.train()
    assert list(world.saved) == saves == [0, 4]


@pytest.mark.parametrize("hooks", [Hook(), [Hook], [print], "hook"])
def test_what_is_no_list_of_hooks_is_refused(hooks):
    with pytest.raises(InputError, match=r"hooks=\[MyHook"):
        checked(hooks)
