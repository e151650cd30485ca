"""What the reproduction's commands share: their options and how they end."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from fairgan_keras.data import DataUnavailableError
from fairgan_keras.experiments.table1.splits import LOADERS, loaded
from fairgan_keras.runtime import print_utf8
from fairgan_keras.storage import check_writable

TABLES = ["adult", "bank"]
METHODS = ["constant", "unfair", "csvm", "wasserstein", "jensen", "ours"]


def parser(description: str | None, repeats: str = "") -> argparse.ArgumentParser:
    """`--out`; and for a command with a default for `--repeats`, a choice of sets and methods."""
    options = argparse.ArgumentParser(description=description)
    if repeats:
        options.add_argument(
            "--datasets",
            nargs="+",
            type=str.lower,
            choices=list(LOADERS),
            default=TABLES,
            help="default: adult bank",
        )
        options.add_argument(
            "--methods", nargs="+", choices=METHODS, default=METHODS, help="default: all"
        )
        options.add_argument(
            "--repeats",
            type=partial(whole_number, least=1, most=1000),
            metavar="N",
            help=f"default: {repeats}",
        )
    options.add_argument(
        "--out", type=Path, default=Path("figures"), metavar="DIR", help="default: figures"
    )
    return options


def whole_number(text: str, least: int = 0, most: int = 2**31 - 1) -> int:
    if not text.isdecimal() or not least <= int(text) <= most:
        raise argparse.ArgumentTypeError(
            f"must be a whole number from {least} to {most:,}; got {text!r}"
        )
    return int(text)


def positive_number(text: str) -> int:
    return whole_number(text, least=1)


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    """Find out before training whether `out` can be written, and end failures with a sentence."""
    print_utf8()
    try:
        check_writable(out)
        yield
    except (OSError, FloatingPointError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("\nInterrupted. Repeat the command to carry on.", file=sys.stderr)
        sys.exit(130)


@contextmanager
def available(
    datasets: Sequence[str], load: Callable[[str], object] = loaded
) -> Iterator[list[str]]:
    """Yield the sets that can be had. The others are named before the work and again after."""
    found, reasons = [], []
    for name in dict.fromkeys(datasets):
        try:
            load(name)
            found.append(name)
        except DataUnavailableError as error:
            reasons.append(f"Skipped {name}: {error}")
    if not found:
        sys.exit("\n".join(reasons))
    for reason in reasons:
        print(reason, file=sys.stderr)
    yield found
    for reason in reasons:
        print(reason, file=sys.stderr)
