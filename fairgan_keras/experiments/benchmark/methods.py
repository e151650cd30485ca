"""Who takes part, in which tasks, and with which settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fairgan_keras.experiments.benchmark.tasks import PARITY, Task
from fairgan_keras.experiments.peers import classifiers as peers


def ours(problem: peers.Problem, limit: float | None) -> peers.Predict:
    from fairgan_keras.estimators import FairClassifier

    model = FairClassifier(
        problem.criterion,
        max_gap=None if problem.limits_ratio else limit,
        min_ratio=limit if problem.limits_ratio else None,
        pos_label=1,
        selection_rate=problem.selection_rate,
        base_score=peers.OLD_SCORE if peers.OLD_SCORE in problem.X else None,
    )
    model.fit(problem.X, problem.y, sensitive_features=problem.s, clusters=problem.clusters)
    return model.predict


@dataclass(frozen=True)
class Method:
    """`libraries` are imported before the clock starts, and the first one's version is recorded."""

    title: str
    fit: Callable[[peers.Problem, Any], peers.Predict]
    libraries: tuple[str, ...]
    parts: tuple[str, ...]
    # For a method that takes no limit. The first is its library's default.
    weights: tuple[float | None, ...] = ()
    needs_group: bool = False

    def settings(self, task: Task) -> list[tuple[float | None, float | None]]:
        """Each of the method's own settings, with the limit that it stands for."""
        if self.weights:
            return [(weight, None) for weight in self.weights]
        if self.fit is peers.exponentiated_gradient:
            limits = task.limits[: 1 if task.part == "large" else 2]
            return [(limit / 2, limit) for limit in limits]
        if self.needs_group and task.criterion != PARITY:
            return [(0.0, 0.0)]
        unlimited = [(None, None)] if self.fit is ours and task.part == "large" else []
        return [*((limit, limit) for limit in task.limits), *unlimited]

    def repeats(self, task: Task) -> int:
        """Fewer for a slow peer on a large table, and 0 if the method is left out."""
        if task.part not in self.parts:
            return 0
        if self.fit is peers.oxonfair and task.groups > 3:
            return int(task.part != "population" or (task.rows, task.criterion) == (20_000, PARITY))
        if self.fit is peers.exponentiated_gradient and task.part != "small":
            return int(
                task.criterion == PARITY and task.groups <= 4 and (task.rows or 0) <= 200_000
            )
        if self.needs_group or (self.fit is not ours and task.part == "population"):
            return 2
        return task.repeats


_ALL = ("small", "large", "population", "repair", "volume")
METHODS = {
    "ours": Method("FairClassifier", ours, ("keras", "fairgan_keras.estimators"), _ALL),
    "oxonfair": Method("OxonFair", peers.oxonfair, ("oxonfair", "lightgbm"), _ALL),
    "exponentiated_gradient": Method(
        "fairlearn's reduction",
        peers.exponentiated_gradient,
        ("fairlearn.reductions", "lightgbm"),
        ("small", "large", "population"),
    ),
    "fairlearn_adversary": Method(
        "fairlearn's adversary",
        peers.fairlearn_adversary,
        ("fairlearn.adversarial", "torch"),
        ("small",),
        weights=(1.0, 0.3, 3.0),
    ),
    "aif360_adversary": Method(
        "AIF360's adversary",
        peers.aif360_adversary,
        ("aif360.sklearn.inprocessing", "keras"),
        ("small",),
        weights=(0.1, 1.0),
    ),
    "lightgbm": Method(
        "LightGBM, no limit",
        peers.lightgbm,
        ("lightgbm",),
        ("small", "large", "repair", "volume"),
        weights=(None,),
    ),
    "threshold_optimizer": Method(
        "ThresholdOptimizer, given the group",
        peers.threshold_optimizer,
        ("fairlearn.postprocessing", "lightgbm"),
        ("large",),
        needs_group=True,
    ),
}
