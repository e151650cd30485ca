"""CelebA (Liu, Luo, Wang and Tang), from the official archive or from faces already cut."""

import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from io import FileIO
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from fairgan_keras.data.benchmarks import Benchmark
from fairgan_keras.data.sources import DataUnavailableError, data_folders
from fairgan_keras.images.folders import cached_images, files_under
from fairgan_keras.storage import cache_dir

SIDE = 64
CROP = 108
ORIGINAL_SIZE = (178, 218)
TABLE1_FACES = 19_670
_FACE_NAME = re.compile(r"(?:^|[/\\])(\d{6})\.(?:jpe?g|png|webp)$", re.IGNORECASE)
_LABEL_FILES = ("list_attr_celeba.txt", "list_attr_celeba.txt.gz", "list_attr_celeba.csv")


@dataclass(frozen=True)
class Faces:
    """`images` are bytes of shape (faces, 64, 64, 3), mapped from the cache, in order of id."""

    images: NDArray[np.uint8]
    attributes: pd.DataFrame
    description: str


class _Source(NamedTuple):
    name: str
    # Changes whenever the image does.
    stamp: tuple[int, int]
    open: Callable[[], IO[bytes]]


def load_celeba(first_id: int = 1, last_id: int = TABLE1_FACES) -> Benchmark:
    """Table 1's CelebA. Y is the label Attractive, and S the label Male."""
    faces = load_faces(first_id, last_id)
    sex = np.where(faces.attributes["Male"], "male", "female")
    attractive = faces.attributes["Attractive"].to_numpy(np.int32)
    return Benchmark(faces.images, attractive, sex, faces.description)


def load_faces(first_id: int = 1, last_id: int = 202_599) -> Faces:
    """Every labelled face in this range of ids whose image is found."""
    labels_file = _find_labels()
    folder = next(parent for parent in labels_file.parents if parent.name.lower() == "celeba")
    attributes = _read_labels(labels_file).loc[first_id:last_id]
    with ExitStack() as archives:
        found = _find_images(folder, archives)
        attributes = attributes[attributes.index.isin(list(found))]
        if attributes.empty:
            raise _missing(f"{folder} holds no image with an id from {first_id} to {last_id}")
        sources = [found[face] for face in attributes.index]
        images = _decoded(sources)
        with sources[0].open() as file, Image.open(file) as first:
            cut = f"central {CROP} pixels of the originals"
            cut = cut if first.size == ORIGINAL_SIZE else "supplied already cut"
    return Faces(images, attributes, f"{len(images):,} faces at {SIDE}×{SIDE}, {cut}")


def _find_labels() -> Path:
    for root in data_folders():
        for folder in root.glob("[Cc]eleb[Aa]"):
            for name in _LABEL_FILES:
                for path in (folder / name, folder / "Anno" / name):
                    if path.is_file():
                        return path
    raise _missing(f"{_LABEL_FILES[0]} was not found")


def _missing(reason: str) -> DataUnavailableError:
    return DataUnavailableError(
        f"CelebA is not here: {reason}. Get img_align_celeba.zip and {_LABEL_FILES[0]} from "
        "http://mmlab.ie.cuhk.edu.hk/projects/CelebA.html (for non-commercial research), and put "
        f"both in {cache_dir() / 'celeba'} or in $FAIRGAN_KERAS_DATA/celeba, zipped or unpacked."
    )


def _read_labels(path: Path) -> pd.DataFrame:
    try:
        if path.suffix == ".csv":
            table = pd.read_csv(path, index_col=0)
        else:
            table = pd.read_csv(path, sep=r"\s+", skiprows=1)
        table.index = table.index.str[:6].astype(int)
        if "Male" not in table or not np.isin(table.to_numpy(), (-1, 1)).all():
            raise ValueError("it should hold 1 or -1 for each face and attribute")
    except (ValueError, AttributeError, OSError, EOFError) as error:
        raise _missing(f"{path} is damaged ({str(error).strip()})") from None
    return table.sort_index() == 1


def _find_images(folder: Path, archives: ExitStack) -> dict[int, _Source]:
    """Images by id. An archive that also lies unpacked counts once."""
    found: dict[int, _Source] = {}
    for path in files_under(folder):
        # The official folder also offers the photographs unaligned, under the same names.
        if "img_celeba" in path.relative_to(folder).parts:
            continue
        if match := _FACE_NAME.search(path.name):
            status = path.stat()
            stamp = (status.st_size, status.st_mtime_ns)
            found.setdefault(int(match[1]), _Source(str(path), stamp, partial(FileIO, path)))
        elif path.suffix.lower() == ".zip":
            try:
                archive = archives.enter_context(zipfile.ZipFile(path))
            except zipfile.BadZipFile:
                raise _missing(f"{path} is cut short, or is a web page in its place") from None
            for member in archive.infolist():
                if match := _FACE_NAME.search(member.filename):
                    name, stamp = f"{member.filename} in {path}", (member.file_size, member.CRC)
                    source = _Source(name, stamp, partial(archive.open, member))
                    found.setdefault(int(match[1]), source)
    return found


def _decoded(sources: list[_Source]) -> NDArray[np.uint8]:
    identity = repr((SIDE, CROP, [(source.name, source.stamp) for source in sources]))
    return cached_images("celeba", identity, (len(sources), SIDE, SIDE, 3), map(_pixels, sources))


def _pixels(source: _Source) -> bytes:
    try:
        with source.open() as file, Image.open(file) as stored:
            image = stored.convert("RGB")
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise DataUnavailableError(f"The image {source.name} is corrupt: {error}") from None
    if image.size == ORIGINAL_SIZE:
        left, top = ((length - CROP) // 2 for length in image.size)
        image = image.crop((left, top, left + CROP, top + CROP))
    elif image.width != image.height:
        raise DataUnavailableError(
            f"The image {source.name} is {image.width}×{image.height}: neither an aligned "
            "original of 178×218 nor a square crop. Use img_align_celeba."
        )
    return image.resize((SIDE, SIDE), Image.Resampling.LANCZOS).tobytes()
