"""The files that a command will write, checked and reserved before its work and not after."""

import hashlib
import os
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fairgan_keras.storage import check_writable

_FRONTIER_FILES = ("frontier.csv", "frontier.png")


@contextmanager
def reserved(options: Namespace) -> Iterator[None]:
    """While this lasts, a second command with one of the same outputs is refused."""
    inputs = [getattr(options, name) for name in ("table", "model") if name in options]
    for path in inputs:
        path.open("rb").close()
    out: Path | None = getattr(options, "out", None)
    is_frontier = out and options.work.endswith("frontier")
    named = [out / name for name in _FRONTIER_FILES] if out and is_frontier else [out]
    outputs = [path for path in (*named, getattr(options, "report", None)) if path]
    if len({path.resolve() for path in (*outputs, *inputs)}) < len(outputs) + len(inputs):
        raise ValueError("Each output needs a file of its own, which is not an input.")
    with ExitStack() as locks:
        for path in outputs:
            _lock(path, locks)
            if options.work.startswith("gan"):
                check_writable(path)
            else:
                _check_file(path, options.overwrite)
        yield


def _lock(path: Path, locks: ExitStack) -> None:
    from filelock import FileLock, Timeout

    # Not beside the output, where the lock's file would stay behind.
    digest = hashlib.sha256(os.fsencode(f"{os.path.expanduser('~')} {path.resolve()}"))
    lock_file = Path(tempfile.gettempdir(), f"fairgan-{digest.hexdigest()[:16]}.lock")
    try:
        # A process that was just killed holds its lock until its memory is freed.
        locks.enter_context(FileLock(lock_file, timeout=2))
    except Timeout:
        raise OSError(f"Another process is writing {path}.") from None


def _check_file(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or give --overwrite.")
    check_writable(path.parent)
