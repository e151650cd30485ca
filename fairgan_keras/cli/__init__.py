"""The `fairgan-keras` command: its arguments, and how it ends. `workflows` does the work."""

import gc
import importlib
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence

from fairgan_keras.cli import outputs
from fairgan_keras.cli.arguments import parser
from fairgan_keras.runtime import print_utf8, without_collecting


def run() -> None:
    """`main` as the whole of a process."""
    # A polite kill then clears up its partial files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print_utf8()
    status = main()
    # Otherwise Python spends a second of its exit on taking TensorFlow apart.
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    options.say = _say
    try:
        with outputs.reserved(options):
            return _work(options)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, FloatingPointError, MemoryError) as error:
        _say(f"Error: {_sentence(error)}")
        return 1
    except KeyboardInterrupt:
        _say("Interrupted. Nothing is half written, and a GAN run carries on if you repeat it.")
        return 130


def _work(options: Namespace) -> int:
    module, function = options.work.split(".")
    with without_collecting():
        work = getattr(importlib.import_module(f"fairgan_keras.workflows.{module}"), function)
    if "table" not in options:
        return work(options)
    from fairgan_keras.tabular.files import TableFile

    file = TableFile(options.table, not options.no_header, options.decimal, options.sheet)
    status = work(file, options)
    if file.encoding == "cp1252":
        _say(f"{file.path} was read as Windows-1252. If letters look wrong, save it as UTF-8.")
    return status


def _sentence(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Use fewer rows, or smaller images."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return " ".join(str(error).split())


def _say(message: str) -> None:
    print("".join(each if each.isprintable() else " " for each in message), file=sys.stderr)
