"""The files that a command will write, checked and reserved before its work and not after."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fairgan_keras.storage import check_writable


@contextmanager
def reserved(
    files: Sequence[Path | None], inputs: Sequence[Path], overwrite: bool
) -> Iterator[None]:
    """While this lasts, a second command with one of the same outputs is refused."""
    for path in inputs:
        path.open("rb").close()
    outputs = [path for path in files if path]
    if len({path.resolve() for path in (*outputs, *inputs)}) < len(outputs) + len(inputs):
        raise ValueError("Each output needs a file of its own, which is not an input.")
    with ExitStack() as locks:
        for path in outputs:
            _lock(path, locks)
            _check_file(path, overwrite)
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
