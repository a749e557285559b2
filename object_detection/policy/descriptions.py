"""The rules in plain words, for start-up and for `check`."""

from __future__ import annotations

from object_detection.common.console import counted, duration, listed, size
from object_detection.policy.rules import NEVER_HOURS, Interval, Retention, Rules


def _every(steps: int) -> str:
    return "every step" if steps == 1 else f"every {steps} steps"


def _interval(interval: Interval) -> list[str]:
    parts = [_every(interval.steps)] if interval.steps else []
    if interval.steps and interval.fraction:
        parts[0] += " (less often as the run grows long)"
    if interval.epochs:
        epochs = "every epoch" if interval.epochs == 1 else f"every {interval.epochs:g} epochs"
        steps = f" ({float(interval.periods[-1]):g} steps)" if interval.epoch_steps else ""
        parts.append(epochs + steps)
    if interval.seconds:
        parts.append(f"every {duration(interval.seconds)} of training")
    return parts


def _milestones(keep: Retention) -> list[str]:
    hours = keep.every_hours if keep.every_hours < NEVER_HOURS else 0
    return _interval(Interval(keep.every_steps, hours * 3600))


def _pinned(keep: Retention) -> list[str]:
    steps = listed(list(map(str, keep.steps)))
    return [f"step{'s' * (len(keep.steps) > 1)} {steps}"] if keep.steps else []


def saving(rules: Rules) -> str:
    parts = ["at step 0", *dict.fromkeys(_interval(rules.save) + _milestones(rules.retention))]
    if rules.spread_saves and rules.num_steps:
        parts.append(f"up to {rules.spread_saves} times for the spread")
    parts += [f"at {steps}" for steps in _pinned(rules.retention)]
    if rules.retention.keeps_best and rules.evaluates:
        parts.append("at each new best")
    return f"Saves {listed([*parts, 'at the last step', 'on Ctrl-C'])}."


def keeping(rules: Rules) -> str:
    keep = rules.retention
    if not keep.newest and not keep.budget_bytes:
        return "Keeps every checkpoint and deletes none."
    parts = [f"the newest {keep.newest}" if keep.newest else "as many as fit"]
    parts += [f"one {every}" for every in _milestones(keep)]
    parts += [f"{keep.spread} more spread over the run"] if keep.spread else []
    scored = "" if rules.evaluates else " if `eval` scores any"
    parts += [f"the best {n} by {goal.metric}{scored}" for goal, n in keep.best if n]
    parts += _pinned(keep)
    budget = f", within {size(keep.budget_bytes)}" if keep.budget_bytes else ""
    return f"Keeps {listed(parts)}{budget}; deletes its other checkpoints."


def slimming(rules: Rules) -> list[str]:
    count = rules.retention.optimizer_states
    return [f"Leaves the optimizer's state in the newest {count} only."] if count else []


def evaluating(rules: Rules) -> str:
    if not rules.evaluates:
        return (
            "Does not evaluate. To turn that on, write eval_interval_steps: 1000 in train_config."
        )
    text = f"Evaluates {listed([*_interval(rules.evaluate), 'at the last step'])}"
    if rules.eval_delay:
        text += f", starting after {duration(rules.eval_delay)} of training"
    if rules.evaluate.seconds or (rules.evaluate.counts_steps and not rules.eval_steps_exact):
        text += f", in at most {rules.eval_fraction:.0%} of the time"
    return text + "."


def reducing(rules: Rules) -> list[str]:
    if not (rule := rules.plateau):
        return []
    return [
        f"Multiplies the learning rate by {rule.factor:g} after "
        f"{counted(rule.patience, 'evaluation')} in a row with no gain in {rule.goal.metric}, down "
        f"to {rule.min_factor:g} of its schedule."
    ]


def ending(rules: Rules) -> str:
    parts = [f"at step {rules.num_steps}"] if rules.num_steps else []
    if (rule := rules.stopping) and rule.target is not None:
        parts.append(f"when {rule.goal.metric} reaches {rule.target:g}")
    if rule and rule.patience:
        wait = f"{counted(rule.patience, 'evaluation')} in a row"
        wait += f", and the last {rule.fraction:.0%} of its steps," if rule.fraction else ""
        parts.append(
            f"after {wait} with no gain in {rule.goal.metric}"
            + (" at the lowest learning rate" if rules.plateau else "")
            + (f" (not before step {rule.min_steps})" if rule.min_steps else "")
        )
    if rules.time_limit:
        parts.append(f"within {duration(rules.time_limit)} of each start")
    return f"Stops {' or '.join(parts) or 'only when you stop it (num_steps is 0)'}."


def describe(rules: Rules) -> list[str]:
    about_checkpoints = saving(rules), keeping(rules), *slimming(rules)
    return [*about_checkpoints, evaluating(rules), *reducing(rules), ending(rules)]
