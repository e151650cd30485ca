from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import pytest

from fairgan_keras.command_line import Argument, Menu, Option, number, run


@dataclass
class Shared:
    sets: Annotated[Sequence[Literal["a", "b"]], Option()] = ("a",)
    skip: Annotated[Sequence[str], Option(action="append")] = ()


def show(
    path: Annotated[Path, Argument("PATH")],
    shared: Shared,
    how_many: Annotated[int, Option(type=number(1, 9, int))],
    size: Annotated[Literal[16, 32] | None, Option()] = None,
    loud: Annotated[bool, Option(alias="--noisy")] = False,
):
    """Show the options."""
    print([path.suffix, shared.sets, shared.skip, how_many, size, loud])


def test_words_become_typed_values_and_defaults_stay_as_they_were(capsys):
    menu = Menu("Top.", {"show": show})
    words = "show t.csv --sets b a --skip x --skip y --how-many 3 --size 16 --noisy"
    assert run(menu, words.split()) == 0
    assert run(menu, ["show", "t.csv", "--how-many=1"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "['.csv', ['b', 'a'], ['x', 'y'], 3, 16, True]",
        "['.csv', ['a'], [], 1, None, False]",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("t", "required: --how-many"),
        ("t --how-many 1.5", "a whole number from 1 to 9; got '1.5'"),
        ("t --how-many 10", "from 1 to 9"),
        ("t --how-many 1 --sets c", "invalid choice"),
    ],
)
def test_wrong_options_end_with_status_2(words, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        run(show, words.split())
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (ValueError("Two\nlines\x1b[0m."), 1, "Error: Two lines [0m."),
        (FileNotFoundError(2, "No such file", "t.csv"), 1, "Error: No such file: t.csv"),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_a_failure_is_one_line_and_a_status(error, status, line, capsys):
    def fail():
        raise error

    assert run(fail, []) == status
    (said,) = capsys.readouterr().err.splitlines()
    assert said.startswith(line)
