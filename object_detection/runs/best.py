"""A run's best checkpoint, and what must be said wherever it is named."""

from __future__ import annotations

from dataclasses import dataclass

from object_detection.common import console
from object_detection.policy.rules import Goal, Metrics
from object_detection.runs.run_folder import RunFolder, ScoreSet

ON_TRAINED_IMAGES = (
    "These scores are on images that the model is trained on, so they flatter it, and the best by "
    "them may be the most overfitted. Evaluate on other images."
)


@dataclass(frozen=True)
class Best:
    """The best checkpoint that a run still has, under one set of scores."""

    goal: Goal
    scores: ScoreSet | None
    step: int | None
    other_scores: list[ScoreSet]
    is_guessed: bool
    """Whether neither the user nor the trainer said which set of scores chooses."""

    @classmethod
    def of(cls, run: RunFolder, scores: str | None = None) -> Best:
        """Returns a run's best, by the set of scores that `scores` names, as --scores does."""
        chosen, others = run.score_sets(scores)
        is_guessed = scores is None and not run.has_evaluated
        return cls(run.goal, chosen, run.best_step(chosen), others, is_guessed)

    def choice_of_scores(self) -> str:
        """Says which scores choose the best, where there is more than one kind."""
        if not self.other_scores:
            return ""
        others = console.listed([one.name for one in self.other_scores])
        hint = f"{others} measured something else; --scores NAME chooses by one of those."
        if self.scores is None:
            return f"The scores of {hint}"
        why = ", which scored the most checkpoints" if self.is_guessed else ""
        return f"The best is chosen by {self.scores.name}{why}. The scores of {hint}"

    @property
    def _by_step(self) -> dict[int, Metrics]:
        return self.scores.by_step if self.scores else {}

    def _named(self, step: int) -> str:
        value = console.score(self._by_step[step][self.goal.metric])
        return f"step {step} ({self.goal.metric} {value})"

    def __str__(self) -> str:
        return "none" if self.step is None else self._named(self.step)

    def _gap(self, better: int, worse: int | None) -> float | None:
        first = self.goal.signed_score(self._by_step[better])
        second = None if worse is None else self.goal.signed_score(self._by_step.get(worse, {}))
        return None if first is None or second is None else first - second

    @property
    def lost_step(self) -> int | None:
        """The step that scored best of all, if its checkpoint is gone and none left is as good."""
        first = next(iter(self.goal.ranking(self._by_step)), None)
        return None if first is None or self._gap(first, self.step) == 0 else first

    def distance_of(self, last_step: int) -> str:
        """Says how far the last step is from the best."""
        if self.step is None:
            return ""
        if self.step == last_step:
            return "The last step is the best." if self.lost_step is None else ""
        if (gap := self._gap(self.step, last_step)) is None:
            return f"The last step, {last_step}, has no score."
        side = "below" if self.goal.maximize else "above"
        how_far = f"{console.score(gap)} {side}" if gap else "as good as"
        return f"The last one, {self._named(last_step)}, is {how_far} the best."

    def caveats(self) -> list[str]:
        """Returns the sentences without which "the best" would mislead."""
        found = []
        if (lost := self.lost_step) is not None:
            left = "None that is left has a score." if self.step is None else ""
            found.append(
                f"The best that was ever scored, {self._named(lost)}, is gone. "
                + (left or f"The best that is left is {self}.")
            )
        if self.scores and self.scores.on_trained_images:
            which = self.scores.trained_images
            found.append(ON_TRAINED_IMAGES + f" It was trained on {which}." * bool(which))
        return found
