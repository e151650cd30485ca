"""Columns that tell who a row is about. A model must not learn from them, nor store them."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgan_keras.validation import FEWEST_PEOPLE, Categories

_PERSON = (
    "account|acct|applicant|borrower|candidate|client|cust|customer|defendant|driver|employee|"
    "household|individual|member|participant|patient|person|respondent|student|subject|user"
)
_OF_A_PERSON = re.compile(
    rf"(?:.* )?(?:(?:{_PERSON}) ?(?:id|key|no|nr|nbr|num|number|name|ref|uuid)|"
    r"ssn|mrn|pid|uid|e ?mail(?: address)?|(?:tele)?phone(?: no| number)?|full ?name)"
    rf"|{_PERSON}|name"
)
_OF_A_THING = re.compile(r"(?:.* )?(?:id|uuid|guid|key|nbr)|id .*")
_OF_A_ROW = re.compile(r"(?:.* )?(?:index|no|nr|number|unnamed \d+)|")
_POSTCODE = re.compile(r"(?:.* )?(?:zip ?(?:code|5)?|post(?:al)? ?code|plz|fips(?: code)?)")
_FEWEST_ROWS, _FEWEST_IDS = 50, 30
# More than there are ages or years of birth, which can keep to a group too.
_FEWEST_NUMBERED_IDS = 150


def names_a_person(name: Any) -> bool:
    return bool(_OF_A_PERSON.fullmatch(_words(name)))


def is_named_as_id(name: Any) -> bool:
    return names_a_person(name) or bool(_OF_A_THING.fullmatch(_words(name)))


def is_named_as_postcode(name: Any) -> bool:
    return bool(_POSTCODE.fullmatch(_words(name)))


def may_number_people(values: NDArray[np.float64]) -> bool:
    """Many whole numbers with few left out between them, which incomes and the like are not."""
    if not _FEWEST_NUMBERED_IDS <= (span := np.ptp(values) + 1) < 3 * len(values):
        return False
    distinct = np.count_nonzero(np.bincount((values - values.min()).astype(np.intp)))
    return bool(distinct >= max(_FEWEST_NUMBERED_IDS, 0.8 * span))


def is_row_number(name: Any, values: NDArray[np.float64]) -> bool:
    """Whole numbers that count the rows, some of which may be split off, or are named as ids."""
    named = is_named_as_id(name) or _OF_A_ROW.fullmatch(_words(name))
    dense = 0.9 * len(values) <= np.ptp(values) + 1 < 3 * len(values)
    if len(values) < _FEWEST_ROWS or not (named or dense):
        return False
    distinct = len(np.unique(values))
    return distinct >= 0.9 * len(values) if named else distinct == len(values)


def is_free_text(distinct: int, rows: int) -> bool:
    return rows >= _FEWEST_ROWS and distinct >= 0.9 * rows


def recurs_as_id(name: Any, codes: NDArray[np.intp], groups: Categories | None) -> bool:
    """Whether a column's values, of which -1 is none, are people who have several rows.

    The name may say so. Otherwise it shows in that each value keeps to one of the `groups`.
    """
    counts = np.bincount(codes + 1)[1:]
    counts = counts[counts > 0]
    if len(counts) < FEWEST_PEOPLE or counts.max() < 2:
        return False
    # "subject" or "account" alone may be a handful of kinds.
    if names_a_person(name) and (len(counts) >= _FEWEST_IDS or " " in _words(name)):
        return True
    if len(counts) < _FEWEST_IDS:
        return False
    if is_named_as_id(name) and counts.mean() < 2 * FEWEST_PEOPLE:
        return True
    # A country may keep to a group too, but some countries have a large share of the rows.
    even = counts.max() < 0.1 * counts.sum()
    return bool(even) and groups is not None and _keeps_to_a_group(codes, groups)


def _keeps_to_a_group(codes: NDArray[np.intp], groups: Categories) -> bool:
    known = (codes >= 0) & groups.known
    codes, theirs = codes[known], groups.codes[known]
    if len(codes) == 0:
        return False
    of_value = np.zeros(codes.max() + 1, np.intp)
    of_value[codes] = theirs
    repeats = len(codes) - np.count_nonzero(np.bincount(codes))
    by_chance = repeats * (1 - np.sum((np.bincount(theirs) / len(theirs)) ** 2))
    return bool(by_chance >= 20 and np.sum(of_value[codes] != theirs) <= 0.02 * by_chance)


def _words(name: Any) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name if isinstance(name, str) else "column")
    return " ".join(spaced.lower().split())
