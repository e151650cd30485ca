"""The files that a command will write, checked and reserved before its work and not after."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fairgan_keras.storage import check_writable, digest, is_stream, together


@contextmanager
def reserved(
    files: Sequence[Path | None], inputs: Sequence[Path], overwrite: bool
) -> Iterator[None]:
    """What is written in this block lands together at its end, or not at all.

    While it lasts, a second command with one of the same outputs is refused.
    """
    for path in inputs:
        # A pipe would lose its writer if it were opened and closed.
        if not is_stream(path) and not path.is_dir():
            path.open("rb").close()
    outputs = [path for path in files if path and not is_stream(path)]
    for path in outputs:
        if any(folder.resolve() in path.resolve().parents for folder in inputs):
            raise ValueError(f"{path} lies in the folder that is read. Write it elsewhere.")
    if len({path.resolve() for path in (*outputs, *inputs)}) < len(outputs) + len(
        {path.resolve() for path in inputs}
    ):
        raise ValueError("Each output needs a file of its own, which is not an input.")
    with ExitStack() as locks:
        for path in outputs:
            _lock(path, locks)
            _check_file(path, overwrite)
        with together():
            yield


@contextmanager
def reserved_folder(folder: Path) -> Iterator[None]:
    """As `reserved`, for a folder whose command decides what may be replaced in it."""
    with ExitStack() as locks:
        _lock(folder, locks)
        check_writable(folder)
        yield


def _lock(path: Path, locks: ExitStack) -> None:
    from filelock import FileLock, Timeout

    # Not beside the output, where the lock's file would stay behind.
    name = digest([f"{os.path.expanduser('~')} {path.resolve()}"])
    lock_file = Path(tempfile.gettempdir(), f"fairgan-{name}.lock")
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
    check_writable(path.resolve().parent)
