"""Options that several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from fairgan_keras.command_line import Option, number

Criterion = Literal["demographic_parity", "equalized_odds", "equal_opportunity"]
SEED = Option("default: 0", "N", type=number(0, 2**31 - 1, int))
Overwrite = Annotated[bool, Option("replace existing outputs")]


def _criterion(text: str) -> str:
    return text.lower().replace("-", "_").replace(" ", "_").replace("equalised", "equalized")


@dataclass(frozen=True)
class Fairness:
    """Who is compared, and on what."""

    sensitive: Annotated[
        Sequence[str],
        Option(
            "the groups. Repeat it for intersections. age:25,60 cuts a number into bands",
            "COL",
            action="append",
        ),
    ]
    each_attribute: Annotated[
        bool, Option("limit the gap in each --sensitive column, not in their intersections")
    ] = False
    missing_group: Annotated[
        Literal["error", "group", "exclude"],
        Option("rows without a group are an error (the default), form one, or count in no gap"),
    ] = "error"
    missing_as_group: Annotated[bool, Option("the same as --missing-group group")] = False
    cluster: Annotated[
        str | None, Option("an id that a person's or a household's rows share", "COL")
    ] = None
    survey_weight: Annotated[str | None, Option("how many people a row stands for", "COL")] = None
    criterion: Annotated[Criterion, Option("default: demographic_parity", type=_criterion)] = (
        "demographic_parity"
    )
    favourable: Annotated[
        str | None, Option("the outcome that people want", "LABEL", alias="--favorable")
    ] = None

    @property
    def missing(self) -> str:
        if self.missing_as_group and self.missing_group == "exclude":
            raise ValueError("Give --missing-as-group or --missing-group exclude, not both.")
        return "group" if self.missing_as_group else self.missing_group


@dataclass(frozen=True)
class Learning:
    """What `fit` and `frontier` learn, and from which columns."""

    target: Annotated[str, Option("what to predict", "COL")]
    fairness: Fairness
    ignore: Annotated[Sequence[str], Option("leave a column out", "COL", action="append")] = ()
    categorical: Annotated[
        Sequence[str], Option("read a column of codes as categories", "COL", action="append")
    ] = ()
    use_sensitive: Annotated[bool, Option("let the model see the group")] = False
    task: Annotated[
        Literal["classification", "regression"] | None,
        Option("default: regression for over 10 different numbers"),
    ] = None
    base_score: Annotated[
        str | None, Option("repair your own model, whose score for --favourable is here", "COL")
    ] = None
    threshold: Annotated[
        float | None, Option("the cut-off. Default: 0.5", "T", type=number(0, 1))
    ] = None
    selection_rate: Annotated[
        float | None,
        Option("the share who get --favourable, in place of a cut-off", "R", type=number(0, 1)),
    ] = None
    penalty: Annotated[
        Literal["rate", "wasserstein"],
        Option("narrow the gap at the cut-off (the default), or at every cut-off"),
    ] = "rate"
    seed: Annotated[int, SEED] = 0
