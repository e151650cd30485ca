"""Where data sets are looked for: the package, $FAIRGAN_KERAS_DATA, the cache, then the web."""

import os
import zipfile
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import pooch

from fairgan_keras.storage import cache_dir, replacing

BUNDLED = Path(__file__).parent / "bundled"


class DataUnavailableError(OSError):
    """A data set cannot be had. The message says how to get it."""


@dataclass(frozen=True)
class Download:
    """A file inside a published zip archive. `members` leads to it through any inner archives."""

    path: str
    sha256: str
    url: str
    archive_sha256: str
    members: tuple[str, ...]


def data_folders() -> list[Path]:
    chosen = os.environ.get("FAIRGAN_KERAS_DATA")
    return [Path(chosen).expanduser(), cache_dir()] if chosen else [cache_dir()]


def fetch(download: Download) -> Path:
    """Return a copy of the file whose hash is right, downloading it if there is none."""
    copies = [folder / download.path for folder in data_folders()]
    for copy in copies:
        if copy.is_file() and pooch.file_hash(str(copy)) == download.sha256:
            return copy
    altered = "".join(f" {copy} is not the published file." for copy in copies if copy.is_file())
    try:
        _download(download, copies[-1])
    except OSError as error:
        raise DataUnavailableError(
            f"{download.path} is not here, and {_reason(error)}.{altered} Get {download.url}, "
            f"unpack {' and from it '.join(download.members)}, and put that at {copies[-1]} or "
            f"at $FAIRGAN_KERAS_DATA/{download.path}."
        ) from error
    return copies[-1]


def _download(download: Download, target: Path) -> None:
    with replacing(target) as draft:
        pooch.HTTPDownloader(timeout=20)(download.url, str(draft), None)
        if pooch.file_hash(str(draft)) != download.archive_sha256:
            is_page = draft.read_bytes().lstrip().startswith(b"<")
            raise DataUnavailableError(
                "the server sent a web page in its place"
                if is_page
                else "the download was cut short or altered"
            )
        content = draft.read_bytes()
        for member in download.members:
            content = zipfile.ZipFile(BytesIO(content)).read(member)
        draft.write_bytes(content)


def _reason(error: OSError) -> str:
    if isinstance(error, DataUnavailableError):
        return str(error)
    return f"the download failed ({error.strerror or type(error).__name__})"
