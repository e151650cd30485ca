"""The rows that a user brings, checked: who they are, which belong together, and their weights."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras import validation
from fairgan_keras.estimators.inputs import rows_of
from fairgan_keras.tabular.schema import Table, column_names, column_of
from fairgan_keras.validation import Categories

_BY_ROW = "targets", "loss_weights", "survey_weights", "clusters"
# Fewer are taken for sites or schools.
_FEWEST_CLUSTERS_THAT_ARE_PEOPLE = 100
_MOST_GROUPS_ENCODED, _FEWEST_ENCODED = 3, 100


class People(NamedTuple):
    """What a user says of the rows beside X and y, as given: values, or names of X's columns."""

    sensitive_features: Any = None
    clusters: Any = None
    survey_weight: Any = None
    sample_weight: Any = None

    def or_as_named_in(self, other: People) -> People:
        """Columns that were named for other rows need not be named again."""
        pairs = zip(self, other, strict=True)
        return People(
            *(theirs if x is None and _names_columns(theirs) else x for x, theirs in pairs)
        )


@dataclass(frozen=True)
class Groups:
    """The sensitive columns one by one, and their intersections unless each has its own limit."""

    attributes: dict[str, Categories]
    joint: Categories | None

    @classmethod
    def read(cls, given: Any, rows: int, missing_group: str, intersect: bool) -> Self:
        frame = validation.as_frame(given)
        if frame.shape[1] == 1:
            joint = validation.check_sensitive(frame, rows, missing_group)
            name = frame.columns[0]
            return cls({name if isinstance(name, str) else "group": joint}, joint)
        whole = validation.check_sensitive(frame, rows, missing_group) if intersect else None
        attributes = {
            str(name): validation.check_sensitive(column, rows, missing_group)
            for name, column in frame.items()
            if not intersect or column.nunique(dropna=missing_group != "group") > 1
        }
        return cls(attributes, whole)

    @property
    def compared(self) -> dict[str, Categories]:
        """Each set of groups within which the gaps are bounded, with a prefix for their names."""
        if self.joint is not None:
            return {"": self.joint}
        return {f"{name}: ": each for name, each in self.attributes.items()}

    @property
    def names(self) -> list[str]:
        return [
            prefix + validation.group_name(name)
            for prefix, each in self.compared.items()
            for name in each.names
        ]

    @property
    def numbers(self) -> NDArray[np.intp]:
        """Each row's places in `names`, or -1: a column for each set that is compared."""
        columns, first = [], 0
        for each in self.compared.values():
            columns.append(np.where(each.known, first + each.codes, -1))
            first += len(each.names)
        return np.stack(columns, axis=1)

    def take(self, rows: Any) -> Self:
        def taken(each: Categories) -> Categories:
            return Categories(each.codes[rows], each.names)

        attributes = {name: taken(each) for name, each in self.attributes.items()}
        return type(self)(attributes, self.joint and taken(self.joint))

    def only(self, names: list[str]) -> Self:
        """With the rows of all other groups as unknown."""
        kept = {}
        for prefix, each in self.compared.items():
            wanted = np.isin([prefix + validation.group_name(name) for name in each.names], names)
            if wanted.any():
                places = np.r_[np.where(wanted, wanted.cumsum() - 1, -1), -1]
                its_names = [each.names[place] for place in np.flatnonzero(wanted)]
                kept[prefix.removesuffix(": ")] = Categories(places[each.codes], its_names)
        return type(self)({}, kept[""]) if "" in kept else type(self)(kept, None)

    def with_absent(self, names: list[str]) -> Self:
        """A group of the training rows that is absent here is not shown to be treated fairly."""
        completed = {}
        for prefix, each in self.compared.items():
            theirs = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
            ours = list(map(validation.group_name, each.names))
            absent = [name for name in theirs if validation.find_label(ours, name) is None]
            # With no name in common, these are other groups altogether.
            absent = absent if len(absent) < len(theirs) else []
            completed[prefix.removesuffix(": ")] = Categories(each.codes, each.names + absent)
        if self.joint is None:
            return replace(self, attributes=completed)
        return replace(self, joint=completed[""])


@dataclass(frozen=True)
class Rows:
    """`left_out` gives the reason for each column of the table that is no input."""

    table: Table
    targets: NDArray[Any]
    groups: Groups | None = None
    loss_weights: NDArray[np.float64] | None = None
    survey_weights: NDArray[np.float64] | None = None
    clusters: NDArray[np.intp] | None = None
    left_out: dict[Any, str] = field(default_factory=dict)

    @classmethod
    def read(cls, table: Table, targets: NDArray[Any], people: People, settings: Any) -> Self:
        """`settings` is the estimator, for what it says of the sensitive columns."""
        count = len(targets)
        sensitive, named = _sensitive_in(
            table, people.sensitive_features, settings.sensitive_columns
        )
        left_out = {} if settings.use_sensitive else dict.fromkeys(named, "sensitive")
        clusters, named = _values_in(table, people.clusters)
        left_out |= dict.fromkeys(named, "the clusters")
        survey_weight, named = _values_in(table, people.survey_weight)
        left_out |= dict.fromkeys(named, "the survey weights")
        rules = settings.missing_group, settings.intersect
        return cls(
            table,
            targets,
            None if sensitive is None else Groups.read(sensitive, count, *rules),
            _weights(people.sample_weight, "sample_weight", count),
            _weights(survey_weight, "survey_weight", count),
            None if clusters is None else validation.check_clusters(clusters, count),
            left_out,
        )

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: NDArray[np.intp]) -> Self:
        if len(rows) == len(self):
            return self
        arrays: Any = {name: x[rows] for name in _BY_ROW if (x := getattr(self, name)) is not None}
        groups = self.groups and self.groups.take(rows)
        return replace(self, **arrays | {"table": rows_of(self.table, rows), "groups": groups})

    @property
    def counting(self) -> NDArray[np.bool_]:
        """The rows that have no weight of zero."""
        weights = [each for each in (self.loss_weights, self.survey_weights) if each is not None]
        return np.all([np.ones(len(self)), *weights], axis=0)

    def encoding_targets(self, with_groups: bool) -> NDArray[np.float64]:
        """What a table's encoding should keep: the targets, and then the larger minorities."""
        if self.targets.ndim == 1:
            commonest = np.argsort(-np.bincount(self.targets), kind="stable")
            targets = self.targets[:, None] == commonest[: 1 if len(commonest) == 2 else 16]
        else:
            spread = self.targets.std(axis=0)
            targets = (self.targets - self.targets.mean(axis=0)) / np.where(spread > 0, spread, 1)
        minorities = []
        for each in self.groups.compared.values() if self.groups and with_groups else ():
            sizes = np.bincount(each.codes + 1)[1:]
            minorities += [(sizes[code], each, code) for code in np.argsort(-sizes)[1:]]
        largest = sorted(minorities, key=lambda found: -found[0])[:_MOST_GROUPS_ENCODED]
        # So small that numbers are still cut where the target jumps. Categories get their means.
        flags = [
            (each.codes == code) / 20 for size, each, code in largest if size >= _FEWEST_ENCODED
        ]
        return np.column_stack([targets, *flags]).astype(np.float64)

    def rare_groups(self) -> list[str]:
        """The groups of so few people that their names would point to them."""
        if self.groups is None:
            return []
        numbers, names = self.groups.numbers, self.groups.names
        if self.clusters is not None and self.clusters.max() >= _FEWEST_CLUSTERS_THAT_ARE_PEOPLE:
            pairs = pd.unique((self.clusters[:, None] * (len(names) + 1) + numbers + 1).ravel())
            numbers = pairs % (len(names) + 1) - 1
        people = np.bincount(numbers.ravel() + 1, minlength=len(names) + 1)[1:]
        return [names[place] for place in np.flatnonzero(people < validation.FEWEST_PEOPLE)]

    @property
    def kinds(self) -> NDArray[np.intp]:
        """The same number for the rows of the same groups and class."""
        kinds = self.targets if self.targets.ndim == 1 else np.zeros(len(self), np.intp)
        for column in [] if self.groups is None else self.groups.numbers.T:
            kinds = pd.factorize((column + 1) * (kinds.max() + 1) + kinds, sort=True)[0]
        return kinds


def _sensitive_in(table: Table, given: Any, sensitive_columns: Any) -> tuple[Any, list[Any]]:
    """Each row's sensitive values, if any, and the columns of X that are known to hold them."""
    columns = column_names(table) if table.ndim == 2 else []
    wanted = given if _names_columns(given, table.shape[0]) else sensitive_columns
    named = [] if wanted is None else list(wanted) if np.ndim(wanted) else [wanted]
    if given is None or wanted is given:
        validation.check_columns(named, columns)
        given = pd.concat([column_of(table, name) for name in named], axis=1) if named else None
    else:
        given = validation.as_frame(given)
        named += [name for name in given.columns if isinstance(name, str)]
    return given, [name for name in named if name in columns]


def _values_in(table: Table, given: Any) -> tuple[Any, list[Any]]:
    """One value for each row, given as such or as a column's name; and that column of X."""
    columns = column_names(table) if table.ndim == 2 else []
    if isinstance(given, str):
        validation.check_columns([given], columns)
        return column_of(table, given), [given]
    name = getattr(given, "name", None)
    return given, [name] if isinstance(name, str) and name in columns else []


def _weights(given: Any, name: str, rows: int) -> NDArray[np.float64] | None:
    if given is None:
        return None
    weights = validation.check_scores(given, name, rows)
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError(f"{name} must not be negative, nor zero in every row.")
    return weights / weights.mean()


def _names_columns(given: Any, rows: int = -1) -> bool:
    few = isinstance(given, list | tuple) and 0 < len(given) != rows and len(given) <= 8
    return isinstance(given, str) or (few and all(isinstance(name, str) for name in given))
