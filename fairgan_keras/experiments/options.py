"""The options that the experiments' commands share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from fairgan_keras.command_line import Option, number, say
from fairgan_keras.data import DataUnavailableError

TABLES = ("adult", "bank")
METHODS = ("constant", "unfair", "csvm", "wasserstein", "jensen", "ours")
FIGURES = Path("figures")


def count(help: str) -> Option:
    return Option(help, "N", type=number(1, 1000, int))


Datasets = Annotated[
    Sequence[str], Option("default: adult bank", choices=[*TABLES, "celeba"], type=str.lower)
]
Methods = Annotated[Sequence[str], Option("default: all", choices=METHODS)]
Workers = Annotated[int | None, count("the most fits at a time")]
Out = Annotated[Path, Option("default: figures", "DIR")]


@contextmanager
def available(datasets: Sequence[str], load: Callable[[str], object]) -> Iterator[list[str]]:
    """Yield the sets that can be had. The others are named before the work and again after."""
    found, reasons = [], []
    for name in dict.fromkeys(datasets):
        try:
            load(name)
            found.append(name)
        except DataUnavailableError as error:
            reasons.append(f"Skipped {name}: {error}")
    if not found:
        raise DataUnavailableError(" ".join(reasons))
    for reason in reasons:
        say(reason)
    yield found
    for reason in reasons:
        say(reason)
