"""Typed functions as commands: how their options are parsed, and how they end.

A command's docstring is its help, and its parameters are its options::

    def greet(name: Annotated[str, Argument("NAME")], loud: Annotated[bool, Option()] = False):
        "Say hello."

A `bool` is a flag, a `Sequence` takes several words, a `Literal` lists the choices, and a parameter
without a default is required. A dataclass is a set of options that several commands share.
"""

import gc
import inspect
import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from types import UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

from fairgan_keras.runtime import print_utf8

Command = Callable[..., int | None]


class Option:
    """`--the-name` of a parameter. `settings` are those of argparse's `add_argument`."""

    def __init__(self, help: str = "", metavar: str = "", alias: str = "", **settings: Any):
        self.aliases = [alias] if alias else []
        self.settings = {"help": help, **({"metavar": metavar} if metavar else {}), **settings}


class Argument(Option):
    """A parameter that is given by its place."""

    def __init__(self, metavar: str, help: str = ""):
        super().__init__(help, metavar)


@dataclass(frozen=True)
class Menu:
    """Commands that are chosen by name."""

    summary: str
    commands: Mapping[str, Command | Menu]
    version: str = ""


def number(least: float, most: float, kind: type = float) -> Callable[[str], Any]:
    """An option's `type`, for a number within bounds."""

    def parse(text: str) -> Any:
        try:
            if least <= (value := kind(text)) <= most:
                return value
        except ValueError:
            pass
        what = "a whole number" if kind is int else "a number"
        raise ArgumentTypeError(f"must be {what} from {least:,} to {most:,}; got {text!r}")

    return parse


def run(
    command: Command | Menu, arguments: Sequence[str] | None = None, program: str | None = None
) -> int:
    """Call a command and return its exit status. Wrong options and `--help` raise `SystemExit`."""
    parser = ArgumentParser(program)
    _describe(parser, command)
    given = vars(parser.parse_args(arguments))
    try:
        return _call(given["command to call"], given) or 0
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, FloatingPointError, MemoryError) as error:
        say(f"Error: {_sentence(error)}")
        return 1
    except KeyboardInterrupt:
        say("Interrupted. Nothing is half written, and a long run carries on if you repeat it.")
        return 130


def run_as_process(main: Callable[[], int]) -> NoReturn:
    """Make `main` the whole of this process."""
    # A polite kill then clears up its partial files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print_utf8()
    status = main()
    # Otherwise Python spends a second of its exit on taking TensorFlow apart.
    gc.freeze()
    sys.exit(status)


def say(message: str) -> None:
    """One line on standard error."""
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """A user's text without the control characters that would steer a terminal."""
    return "".join(each if each.isprintable() else " " for each in text)


def _describe(parser: ArgumentParser, command: Command | Menu) -> None:
    parser.description = _summary(command)
    if not isinstance(command, Menu):
        parser.set_defaults(**{"command to call": command})
        _add_options(parser, command)
        return
    if command.version:
        parser.add_argument("--version", action="version", version=command.version)
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, each in command.commands.items():
        _describe(choices.add_parser(name, help=_summary(each).splitlines()[0]), each)


def _summary(command: Command | Menu) -> str:
    return command.summary if isinstance(command, Menu) else inspect.getdoc(command) or " "


def _add_options(parser: ArgumentParser, function: Callable[..., Any]) -> None:
    for name, parameter in inspect.signature(function).parameters.items():
        if isinstance(shared := parameter.annotation, type) and is_dataclass(shared):
            _add_options(parser, shared)
            continue
        kind, option = get_args(parameter.annotation)
        settings = _implied_by(kind) | option.settings
        if isinstance(option, Argument):
            parser.add_argument(name, **settings)
            continue
        if settings.get("action") == "append":
            del settings["nargs"]
        if (default := parameter.default) is parameter.empty:
            settings["required"] = True
        else:
            settings["default"] = list(default) if isinstance(default, tuple) else default
        parser.add_argument(f"--{name.replace('_', '-')}", *option.aliases, **settings)


def _implied_by(kind: Any) -> dict[str, Any]:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _implied_by(parts[0])
    if origin in (Sequence, list):
        return {"nargs": "+", **_implied_by(parts[0])}
    if origin is Literal:
        return {"choices": parts, "type": type(parts[0])}
    return {"action": "store_true"} if kind is bool else {"type": kind}


def _call(function: Callable[..., Any], given: Mapping[str, Any]) -> Any:
    values = {}
    for name, parameter in inspect.signature(function).parameters.items():
        kind = parameter.annotation
        values[name] = _call(kind, given) if isinstance(kind, type) else given[name]
    return function(**values)


def _sentence(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Use fewer rows, or smaller images."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return " ".join(str(error).split())
