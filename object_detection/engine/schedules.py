"""The learning rate of the step that starts when `step` steps are done."""

from __future__ import annotations

import math

from object_detection.config.pipeline import oneof
from object_detection.protos import optimizer_pb2 as pb


def _exponential(config: pb.ExponentialDecayLearningRate, step: int) -> float:
    if step < config.burnin_steps:
        rate = config.burnin_learning_rate or config.initial_learning_rate
    else:
        periods = (step - config.burnin_steps) / config.decay_steps
        periods = int(periods) if config.staircase else periods
        rate = config.initial_learning_rate * config.decay_factor**periods
    return float(max(rate, config.min_learning_rate))


def _manual(config: pb.ManualStepLearningRate, step: int) -> float:
    rates = {0: config.initial_learning_rate} | {
        one.step: one.learning_rate for one in config.schedule
    }
    starts = sorted(rates)
    if config.warmup and len(starts) > 1 and step < starts[1]:
        return rates[0] + (rates[starts[1]] - rates[0]) * step / starts[1]
    return rates[max(start for start in starts if start <= step)]


def _cosine(config: pb.CosineDecayLearningRate, step: float) -> float:
    base, first = config.learning_rate_base, config.warmup_learning_rate
    falls_from = config.warmup_steps + config.hold_base_rate_steps
    if step > config.total_steps:
        return 0.0
    if step < config.warmup_steps:
        return first + (base - first) * step / config.warmup_steps
    if step <= falls_from:
        return base
    return (
        base * (1 + math.cos(math.pi * (step - falls_from) / (config.total_steps - falls_from))) / 2
    )


def _power(config: pb.PowerDecayLearningRate, step: int) -> float:
    warm_up = min((step + 1) / (config.warmup_steps or 1), 1)
    return float(
        config.learning_rate_base * warm_up / (1 + step / config.decay_steps) ** config.power
    )


def learning_rate(config: pb.LearningRate, step: int, last_step: int = 0) -> float:
    """Returns the rate after `step` steps of a run that ends at `last_step`, or never for 0."""
    match oneof(config):
        case "exponential_decay_learning_rate", options:
            return _exponential(options, step)
        case "manual_step_learning_rate", options:
            return _manual(options, step)
        case "power_decay_learning_rate", options:
            return _power(options, step)
        case "cosine_decay_learning_rate", options:
            stretches = options.scale_to_num_steps and last_step
            return _cosine(options, step * options.total_steps / last_step if stretches else step)
    return config.constant_learning_rate.learning_rate
