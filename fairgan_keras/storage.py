"""The user's cache, and writing that never leaves half a file."""

import errno
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs

# Within `together`: what keeps the drafts' folders, and each finished draft with its place.
_Batch = tuple[ExitStack, list[tuple[Path, Path]]]
_BATCH = ContextVar[_Batch | None]("batch", default=None)


def cache_dir() -> Path:
    return Path(
        os.environ.get("FAIRGAN_KERAS_CACHE") or platformdirs.user_cache_dir("fairgan_keras")
    ).expanduser()


def digest(parts: Iterable[Any]) -> str:
    """A short name for some texts, bytes and contiguous arrays."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part.encode(errors="surrogateescape") if isinstance(part, str) else part)
    return hashed.hexdigest()[:16]


@contextmanager
def together() -> Iterator[None]:
    """Every file that is written within this block takes its place at the end, or none does."""
    if _BATCH.get() is not None:
        yield
        return
    with ExitStack() as folders:
        drafts: list[tuple[Path, Path]] = []
        token = _BATCH.set((folders, drafts))
        try:
            yield
        finally:
            _BATCH.reset(token)
        _put_in_place(drafts)


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    An existing file keeps its mode and group, a link is followed, and a pipe or device is written
    into. Unless `durable`, the file is whole after a kill, but perhaps not after a power cut.
    """
    stream = is_stream(path)
    place = path if stream else Path(os.path.realpath(path))
    place.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as own:
        folders, drafts = (batch := _BATCH.get()) or (own, [])
        # Only its owner can enter this folder, so a private file's draft is private too.
        scratch = tempfile.TemporaryDirectory(
            dir=None if stream else place.parent, prefix=".partial-"
        )
        draft = Path(folders.enter_context(scratch), path.name)
        try:
            yield draft
            if durable:
                with draft.open("r+b") as written:
                    os.fsync(written.fileno())
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                error.filename = str(path)
            raise
        drafts.append((draft, place))
        if batch is None:
            _put_in_place(drafts)


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout."""
    return path.exists() and not (path.is_file() or path.is_dir())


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


def _put_in_place(drafts: list[tuple[Path, Path]]) -> None:
    """Streams come first, since they are likelier to fail and cannot be taken back."""
    files = []
    for draft, place in drafts:
        if is_stream(place):
            with draft.open("rb") as source, place.open("wb") as stream:
                shutil.copyfileobj(source, stream)
        else:
            files.append((draft, place))
    with ExitStack() as undo:
        for number, (draft, place) in enumerate(files, 1):
            earlier = draft.with_name(f"earlier-{draft.name}"[:200]) if place.is_file() else None
            if earlier:
                _inherit(draft, place)
                if number < len(files):
                    _keep(place, earlier)
            draft.replace(place)
            if number < len(files):
                undo.callback(partial(earlier.replace, place) if earlier else place.unlink)
        undo.pop_all()


def _inherit(draft: Path, earlier: Path) -> None:
    if hasattr(os, "chown"):
        status = earlier.stat()
        # Only root may give a file away, but its owner may choose among their groups.
        for owner in (-1, status.st_uid):
            with suppress(PermissionError):
                os.chown(draft, owner, status.st_gid)
    shutil.copymode(earlier, draft)


def _keep(path: Path, copy: Path) -> None:
    try:
        os.link(path, copy)
    except OSError:
        # Not every file system has hard links.
        shutil.copy2(path, copy)
