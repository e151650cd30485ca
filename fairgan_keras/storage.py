"""The user's cache, and writing that never leaves half a file."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    return Path(
        os.environ.get("FAIRGAN_KERAS_CACHE") or platformdirs.user_cache_dir("fairgan_keras")
    ).expanduser()


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    Unless `durable`, the file is whole after a kill, but perhaps not after a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        draft = Path(scratch, path.name)
        try:
            yield draft
            if durable:
                with draft.open("r+b") as written:
                    os.fsync(written.fileno())
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                error.filename = str(path)
            raise
        draft.replace(path)


def check_writable(folder: Path) -> None:
    """Find out before long work whether its result could be written here. Nothing is created."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise OSError(f"Cannot write in {existing}: {error.strerror}.") from None


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
