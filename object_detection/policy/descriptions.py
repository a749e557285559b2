"""The rules in plain words, for start-up and for `check`."""

from __future__ import annotations

from object_detection.console import duration, listed, size
from object_detection.policy.rules import NEVER_HOURS, Interval, Retention, Rules


def _every(steps: int) -> str:
    return "every step" if steps == 1 else f"every {steps} steps"


def _interval(interval: Interval) -> list[str]:
    parts = [_every(interval.steps)] if interval.steps else []
    if interval.seconds:
        parts.append(f"every {duration(interval.seconds)} of training")
    return parts


def _milestones(keep: Retention) -> list[str]:
    hours = keep.every_hours if keep.every_hours < NEVER_HOURS else 0
    return _interval(Interval(keep.every_steps, hours * 3600))


def saving(rules: Rules) -> str:
    parts = ["at step 0", *dict.fromkeys(_interval(rules.save) + _milestones(rules.retention))]
    if rules.retention.best:
        parts.append("at each new best")
    return f"Saves {listed([*parts, 'at the last step', 'on Ctrl-C'])}."


def keeping(keep: Retention) -> str:
    if not keep.newest and not keep.budget_bytes:
        return "Keeps every checkpoint and deletes none."
    parts = [f"the newest {keep.newest}" if keep.newest else "as many as fit"]
    parts += [f"one {every}" for every in _milestones(keep)]
    parts += [f"the best {count} by {goal.metric}" for goal, count in keep.best]
    budget = f", within {size(keep.budget_bytes)}" if keep.budget_bytes else ""
    return f"Keeps {listed(parts)}{budget}; deletes its other checkpoints."


def evaluating(rules: Rules) -> str:
    if not rules.evaluates:
        return (
            "Does not evaluate. To turn that on, write eval_interval_steps: 1000 in train_config."
        )
    text = f"Evaluates {listed([*_interval(rules.evaluate), 'at the last step'])}"
    if rules.eval_delay:
        text += f", starting after {duration(rules.eval_delay)} of training"
    if rules.evaluate.seconds or (rules.evaluate.steps and not rules.eval_steps_exact):
        text += f", in at most {rules.eval_fraction:.0%} of the time"
    return text + "."


def ending(rules: Rules) -> str:
    parts = [f"at step {rules.num_steps}"] if rules.num_steps else []
    if rule := rules.stopping:
        parts.append(
            f"after {rule.patience} evaluations in a row with no gain in {rule.goal.metric}"
        )
    return f"Stops {' or '.join(parts) or 'only when you stop it (num_steps is 0)'}."


def describe(rules: Rules) -> list[str]:
    return [saving(rules), keeping(rules.retention), evaluating(rules), ending(rules)]
