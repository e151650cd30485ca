"""What every method is asked to do: a table, its groups, how many rows, and which limits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from fairgan_keras.data.benchmarks import Benchmark, load_adult, load_bank
from fairgan_keras.data.large_tables import load_acs, load_diabetes, load_mortgages
from fairgan_keras.data.other_tables import load_communities, load_german, load_student
from fairgan_keras.experiments.peers.classifiers import OLD_SCORE, Problem, boosted_trees

PARITY, ODDS, OPPORTUNITY = "demographic_parity", "equalized_odds", "equal_opportunity"
Part = Literal["small", "large", "population", "repair", "volume"]
_MOST_TEST_ROWS = 300_000


@dataclass(frozen=True)
class Task:
    """Without `rows`, 70% of the table is learnt from. The first of `limits` is the headline's."""

    part: Part
    dataset: str
    title: str
    load: Callable[[], Benchmark]
    criterion: str = PARITY
    groups: int = 2
    rows: int | None = None
    repeats: int = 3
    limits: tuple[float, ...] = (0.02, 0.04, 0.1)
    limits_ratio: bool = False
    selection_rate: float | None = None
    # So many further rows train the LightGBM that is to be repaired.
    old_model_rows: int = 0
    # Whether the table's index names people, who may recur.
    clustered: bool = False

    def drawn(self, repeats: int) -> Iterator[tuple[Problem, Problem]]:
        """For each repeat, the rows to learn from and the rows to be judged on."""
        data = self.load()
        clusters = data.X.index.to_numpy() if self.clustered else None
        table = data.X.reset_index(drop=True)
        for repeat in range(repeats):
            train, test = self._split(len(table), clusters, repeat)
            X = table
            if self.old_model_rows:
                old, test = np.split(test, [self.old_model_rows])
                X = X.assign(**{OLD_SCORE: boosted_trees(X.iloc[old], data.y[old])(X)[:, 1]})
            learnt, judged = (
                Problem(
                    X.iloc[rows],
                    data.y[rows],
                    data.s[rows],
                    self.criterion,
                    None if clusters is None else clusters[rows],
                    self.selection_rate,
                    self.limits_ratio,
                )
                for rows in (train, test[:_MOST_TEST_ROWS])
            )
            yield learnt, judged

    def _split(self, count: int, clusters: np.ndarray | None, repeat: int) -> list[np.ndarray]:
        rows = np.arange(count)
        if clusters is not None:
            splitter = GroupShuffleSplit(test_size=0.3, random_state=repeat)
            return list(next(splitter.split(rows, groups=clusters)))
        size = {"train_size": self.rows} if self.rows else {"test_size": 0.3}
        return train_test_split(rows, random_state=repeat, **size)


def _acs(part: Part, groups: int, rows: int, criterion: str = PARITY, repeats: int = 3) -> Task:
    repair = part == "repair"
    return Task(
        part,
        f"acs_{groups}_groups_{rows}" + "_repair" * repair,
        f"ACS, {groups} groups, {rows:,} rows",
        partial(load_acs, groups),
        criterion,
        groups,
        rows,
        repeats,
        old_model_rows=100_000 * repair,
    )


_mortgages_at_75 = partial(
    Task, "volume", load=load_mortgages, limits=(0.85, 0.8), limits_ratio=True, selection_rate=0.75
)
TASKS = (
    Task("small", "adult", "Adult", load_adult),
    Task("small", "adult", "Adult", load_adult, ODDS),
    Task("small", "bank", "Bank", load_bank),
    Task("small", "german", "German Credit", load_german),
    Task("small", "communities", "Communities", load_communities, groups=3),
    Task("small", "student", "Student", load_student),
    _acs("large", 2, 200_000),
    _acs("large", 4, 100_000),
    _acs("large", 4, 100_000, ODDS),
    _acs("large", 9, 100_000),
    Task("large", "mortgages", "Mortgages", load_mortgages),
    _acs("population", 2, 2000, repeats=5),
    _acs("population", 2, 20_000, repeats=5),
    _acs("population", 2, 500_000, repeats=2),
    _acs("population", 4, 2000, repeats=5),
    _acs("population", 4, 20_000, repeats=5),
    _acs("population", 4, 20_000, ODDS, repeats=5),
    _acs("population", 18, 200_000),
    _acs("repair", 2, 50_000),
    _acs("repair", 4, 50_000),
    _mortgages_at_75("mortgages_75", "Mortgages, 75% approved"),
    _mortgages_at_75(
        "mortgages_75_repair", "The same, as a repair", rows=55_000, old_model_rows=40_000
    ),
    Task(
        "volume",
        "diabetes_10",
        "Diabetes, 10% flagged",
        load_diabetes,
        OPPORTUNITY,
        limits=(0.02,),
        selection_rate=0.1,
        clustered=True,
    ),
)
