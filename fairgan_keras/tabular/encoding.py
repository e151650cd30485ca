"""A table's values as bytes for a network, by rules that are learnt once and stored as JSON."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairgan_keras.tabular.column_codes import Bytes, CategoryCode, Codes, Floats, NumberCode
from fairgan_keras.tabular.dates import DateFormat, date_parts
from fairgan_keras.tabular.numerals import NumberFormat
from fairgan_keras.tabular.schema import Field, Schema, Table
from fairgan_keras.tabular.spellings import Levels
from fairgan_keras.tabular.unfamiliar import Unfamiliar, counter
from fairgan_keras.validation import Categories

MOST_ENCODED_BYTES = 8 * 10**9
_MOST_COLUMNS_USED = 2048
_CHUNK = 20_000
# `Levels` for a category, and otherwise floats.
Values = Any


@dataclass(frozen=True)
class Column:
    """A field's codes: a date has one for each of its `date_parts`.

    `usual` holds the share of the training rows with each of the `traits`.
    """

    codes: list[Any]
    usual: dict[str, float] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return sum(code.width for code in self.codes)

    def encode(self, values: Values, into: Bytes) -> Bytes:
        is_category = isinstance(values, Levels)
        values = self.codes[0].places(values) if is_category else values
        for start in range(0, len(into), _CHUNK):
            rows = slice(start, start + _CHUNK)
            if is_category:
                into[rows] = self.codes[0].bytes.take(values[rows], axis=0)
            elif len(self.codes) == 1:
                into[rows] = self.codes[0].encode(values[rows])
            else:
                parts = zip(self.codes, date_parts(values[rows]), strict=True)
                into[rows] = np.hstack([code.encode(part) for code, part in parts])
        return into

    def traits(self, values: Values) -> dict[str, int]:
        """How many rows are "empty", and how many hold a "new" category or a "far" value."""
        code = self.codes[0]
        if not isinstance(values, Levels):
            return {"empty": int(np.isnan(values).sum()), "far": int(code.far(values).sum())}
        rows, keys = np.bincount(values.codes, minlength=len(values.keys)), values.keys
        empty = np.array([key == "" or key == "na" for key in keys])
        new = code.places(Levels(np.arange(len(keys)), keys)) == len(code.levels)
        return {"empty": int(rows[empty].sum()), "new": int(rows[new & ~empty].sum())}


@dataclass(frozen=True)
class TableEncoder:
    """`columns` has an entry for each of the schema's fields. `mean` is the average row's bytes."""

    schema: Schema
    columns: list[Column]
    mean: list[float]

    @classmethod
    def learn(
        cls,
        table: Table,
        targets: Floats,
        groups: Categories | None,
        left_out: dict[Any, str] | None = None,
        *,
        schema: Schema | None = None,
        clusters: Codes | None = None,
        folds: Codes | None = None,
    ) -> tuple[Self, Bytes]:
        """Return the encoder and these rows' bytes. With `groups`, copies of them are left out.

        A row's bytes hold no target of its own fold, nor of its own cluster.
        """
        schema = _narrowed(schema or Schema.learn(table, left_out=left_out), table, targets)
        width = int(np.clip(_MOST_COLUMNS_USED // max(len(schema.fields), 1), 2, 64))
        if folds is None:
            owners = np.arange(len(targets)) if clusters is None else clusters
            folds = np.random.default_rng(0).integers(5, size=owners.max() + 1)[owners]
        learnt: list[tuple[Column, Values, Bytes | None]] = []
        fields, ignored, size = [], dict(schema.ignored), 0
        for each, values in zip(schema.fields, schema.read(table), strict=True):
            if each.name not in schema.needed and (reason := _reason_to_ignore(values, groups)):
                ignored[str(each.name)] = reason
                continue
            column, own_means = _learn_column(each, values, targets, width, clusters, folds)
            fields.append(each)
            # Whichever is smaller is kept until all the widths are known.
            if column.width < 8:
                block = column.encode(values, np.empty((len(targets), column.width), np.uint8))
            learnt.append((column, block if column.width < 8 else values, own_means))
            if (size := size + len(targets) * column.width) > MOST_ENCODED_BYTES:
                raise ValueError(
                    f"The table would take over {MOST_ENCODED_BYTES // 10**9} GB once encoded. "
                    "Fit on a sample of its rows."
                )
        if not fields:
            raise ValueError(f"No column is left to learn from; these were ignored: {ignored}.")
        encoder = cls(replace(schema, fields=fields, ignored=ignored), [x[0] for x in learnt], [])
        encoded = np.empty((len(targets), encoder.spans[-1].stop), np.uint8)
        for (column, kept, own_means), span in zip(learnt, encoder.spans, strict=True):
            if column.width < 8:
                encoded[:, span] = kept
            else:
                column.encode(kept, encoded[:, span])
            if own_means is not None:
                encoded[:, span.stop - own_means.shape[1] : span.stop] = own_means
        mean = encoded[:: 1 + len(encoded) // 50_000].mean(axis=0).round()
        return replace(encoder, mean=mean.tolist()), encoded

    @property
    def ignored(self) -> dict[str, str]:
        return self.schema.ignored

    @property
    def readings(self) -> dict[str, str]:
        """How each column that is used was read, in words."""
        said = {}
        for each, column in zip(self.schema.fields, self.columns, strict=True):
            said[str(each.name)] = each.describe()
            if each.kind.startswith("category"):
                count, rare = len(column.codes[0].levels), bool(column.usual.get("new"))
                common = f"{count:,} value{'s' * (count > 1)}{', and rare ones as one' * rare}"
                said[str(each.name)] += f", {common if count else 'all too rare to learn from'}"
        return said

    @property
    def categories(self) -> set[str]:
        """The keys of all columns' known categories."""
        return {key for each in self.columns for key in getattr(each.codes[0], "levels", ())}

    @cached_property
    def spans(self) -> list[slice]:
        """Where each column's bytes lie in a row."""
        ends = np.cumsum([0, *(column.width for column in self.columns)]).tolist()
        return [slice(*pair) for pair in pairwise(ends)]

    def encode(self, table: Table, found: Unfamiliar | None = None) -> Bytes:
        """`found` also counts the rows that are unlike the training rows."""
        encoded = np.empty((table.shape[0], self.spans[-1].stop), np.uint8)
        found = counter(found)
        parts = self.schema.fields, self.columns, self.schema.read(table), self.spans
        for each, column, values, span in zip(*parts, strict=True):
            column.encode(values, encoded[:, span])
            if found is not None:
                for trait, rows in column.traits(values).items():
                    found.add(
                        str(each.name), trait, rows, column.usual.get(trait, 0) * len(encoded)
                    )
        return encoded

    def unseen(self, table: Table) -> dict[str, int]:
        """For each column, how many rows hold a category that training saw never or hardly."""
        self.encode(table, found := Unfamiliar())
        return {
            name: rows for (name, trait), rows in found.found.items() if trait == "new" and rows
        }

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if "schema" not in stored:
            return cls._from_format_1(stored)
        columns = [Column(_codes(each["codes"]), each["usual"]) for each in stored["columns"]]
        return cls(Schema.from_json(stored["schema"]), columns, stored["mean"])

    @classmethod
    def _from_format_1(cls, stored: dict[str, Any]) -> Self:
        """It kept no means, so the medians and the commonest categories stand in for them."""
        fields, columns, mean = [], [], []
        for entry in stored["columns"]:
            codes, name = _codes(entry["codes"]), entry["name"]
            if entry["kind"] == "category":
                fields.append(Field(name, "category in format 1"))
                columns.append(Column(codes, {"empty": float("" in codes[0].levels)}))
                mean += codes[0].bytes[0].tolist()
                continue
            if entry["kind"] == "date":
                year = 1970 + round((codes[0].knots[0] + codes[0].knots[-1]) / 2 / 365.25)
                fields.append(Field(name, "date", DateFormat(entry["day_first"], None, year - 50)))
            else:
                fields.append(Field(name, "number", NumberFormat(decimal=None)))
            columns.append(Column(codes, {"empty": float(codes[0].marks_missing)}))
            for code in codes:
                mean += code.encode(np.array([code.median]))[0].tolist()
        return cls(Schema(fields, stored["ignored"]), columns, mean)


def copies_groups(codes: NDArray[Any], groups: Categories | None) -> bool:
    """Whether a column is the same throughout each group, and so tells the group and no more."""
    if groups is None:
        return False
    # Most columns show in their first rows that they are no copy.
    for rows in (slice(1000), slice(None)):
        known = groups.codes[rows] >= 0
        ours, theirs = codes[rows][known], groups.codes[rows][known]
        of_group = np.zeros(len(groups.names), ours.dtype)
        of_group[theirs] = ours
        if not np.array_equal(of_group[theirs], ours):
            return False
    return bool((ours != ours[:1]).any())


def _codes(stored: list[dict[str, Any]]) -> list[Any]:
    return [(CategoryCode if "levels" in code else NumberCode)(**code) for code in stored]


def _reason_to_ignore(values: Values, groups: Categories | None) -> str:
    codes = (
        values.codes if isinstance(values, Levels) else np.where(np.isnan(values), np.inf, values)
    )
    if len(codes) > 1 and (codes == codes[0]).all():
        return "the same in every row"
    return "sensitive" if copies_groups(codes, groups) else ""


def _learn_column(
    each: Field, values: Values, targets: Floats, width: int, people: Codes | None, folds: Codes
) -> tuple[Column, Bytes | None]:
    own_means = None
    if isinstance(values, Levels):
        code, own_means = CategoryCode.learn(values, targets, max(width, 16), people, folds)
        column = Column([code])
    else:
        parts = date_parts(values) if each.kind == "date" else [values]
        column = Column([NumberCode.learn(part, targets, width, people) for part in parts])
    shares = {trait: rows / len(targets) for trait, rows in column.traits(values).items() if rows}
    usual = {trait: float(f"{share:.2g}") for trait, share in shares.items()}
    return replace(column, usual=usual), own_means


def _narrowed(schema: Schema, table: Table, targets: Floats) -> Schema:
    """Of a very wide matrix of numbers, the columns that are most correlated with the targets."""
    surplus = len(schema.fields) - _MOST_COLUMNS_USED
    if surplus <= 0 or isinstance(table, pd.DataFrame) or table.dtype == object:
        return schema
    from sklearn.feature_selection import r_regression

    table = table if sparse.issparse(table) else np.nan_to_num(table)
    strengths = np.sum([r_regression(table, target) ** 2 for target in targets.T], axis=0)
    strengths[schema.needed] = np.inf
    strongest = sorted(schema.fields, key=lambda each: -strengths[each.name])[:_MOST_COLUMNS_USED]
    return replace(
        schema,
        fields=sorted(strongest, key=lambda each: each.name),
        ignored=schema.ignored | {f"{surplus:,} columns": "least related to the target"},
    )
