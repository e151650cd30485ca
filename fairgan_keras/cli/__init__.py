"""The `fairgan-keras` command: its arguments, and how it ends. `workflows` does the work."""

import atexit
import gc
import importlib
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from fairgan_keras.cli.arguments import parser
from fairgan_keras.runtime import without_collecting
from fairgan_keras.storage import check_writable

_FRONTIER_FILES = ("frontier.csv", "frontier.png")


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    options.say = _say
    # Otherwise Python spends a second of its exit on taking TensorFlow apart.
    atexit.register(gc.freeze)
    try:
        _check_outputs(options)
        module, function = options.work.split(".")
        with without_collecting():
            work = getattr(importlib.import_module(f"fairgan_keras.workflows.{module}"), function)
        if "table" not in options:
            return work(options)
        from fairgan_keras.data.table_files import TableFile

        file = TableFile(options.table, not options.no_header, options.decimal, options.sheet)
        status = work(file, options)
        if file.encoding == "cp1252":
            _say(f"{file.path} was read as Windows-1252. If letters look wrong, save it as UTF-8.")
        return status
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


def _check_outputs(options: Namespace) -> None:
    """Before the work, not after it."""
    inputs = [getattr(options, name) for name in ("table", "model") if name in options]
    for path in inputs:
        path.open("rb").close()
    out: Path | None = getattr(options, "out", None)
    if options.work.startswith("gan"):
        if out:
            check_writable(out)
        return
    is_frontier = out and options.work.endswith("frontier")
    named = [out / name for name in _FRONTIER_FILES] if out and is_frontier else [out]
    files = [path for path in (*named, getattr(options, "report", None)) if path]
    if len({path.resolve() for path in (*files, *inputs)}) < len(files) + len(inputs):
        raise ValueError("Each output needs a file of its own, which is not an input.")
    for path in files:
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder. Name a file.")
        if path.exists() and not options.overwrite:
            raise FileExistsError(f"{path} exists. Choose another name, or give --overwrite.")
        check_writable(path.parent)


def _sentence(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Use fewer rows, or smaller images."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return " ".join(str(error).split())


def _say(message: str) -> None:
    print("".join(each if each.isprintable() else " " for each in message), file=sys.stderr)
