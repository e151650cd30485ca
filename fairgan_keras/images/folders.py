"""A user's folder of images, decoded once into a cache that is mapped rather than loaded."""

import math
import os
import threading
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fairgan_keras.storage import cache_dir, digest, replacing

MAX_IMAGES = 5_000_000
# Over the 200 million of a phone's camera, which Pillow's own limit refuses.
MAX_PIXELS = 300_000_000
_SAMPLE_FORMAT, _SIGNED = 339, 2
_PILLOWS_LIMIT = threading.Lock()
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"}
_SUFFIXES |= {".ppm", ".pgm"}


@dataclass(frozen=True)
class ImageFolder:
    """The images at any depth, in order of name. `strays` counts the other files by suffix."""

    path: Path
    files: list[Path]
    strays: dict[str, int]

    @classmethod
    def scan(cls, path: Path, leaving_out: Iterable[Path] = ()) -> ImageFolder:
        if not path.is_dir():
            raise NotADirectoryError(f"{path} is not a folder.")
        path, files, strays = path.resolve(), [], dict[str, int]()
        closed = {other.resolve() for other in leaving_out}
        for file in files_under(path, closed):
            hidden = any(
                part.startswith((".", "__MACOSX")) for part in file.relative_to(path).parts
            )
            if file.suffix.lower() in _SUFFIXES and not hidden:
                files.append(file)
            else:
                kind = "hidden" if hidden else file.suffix.lower() or "no suffix"
                strays[kind] = strays.get(kind, 0) + 1
        if not 0 < len(files) <= MAX_IMAGES:
            raise ValueError(
                f"{path} holds {len(files):,} images, and needs from 1 to {MAX_IMAGES:,}. "
                f"These kinds are read: {' '.join(sorted(_SUFFIXES))}."
            )
        return cls(path, files, strays)

    def usual_side(self) -> int:
        """The median of the shorter sides, over a sample."""
        sample = self.files[:: 1 + len(self.files) // 50]
        return int(np.median([_with_image(file, lambda image: min(image.size)) for file in sample]))

    def decoded(self, side: int) -> NDArray[np.uint8]:
        """Upright, in colour on white, and cut to the central square."""
        stamps = [(str(file), (s := file.stat()).st_size, s.st_mtime_ns) for file in self.files]
        pixels = (_with_image(file, lambda image: _square(image, side)) for file in self.files)
        return cached_images("images", repr((side, stamps)), (len(stamps), side, side, 3), pixels)


def files_under(folder: Path, closed: Iterable[Path] = ()) -> list[Path]:
    """Sorted. Links to folders are followed, since images often lie on another disk, but once."""
    files, seen = [], {folder.resolve(), *closed}
    for top, folders, names in os.walk(folder, followlinks=True):
        fresh = {Path(top, name).resolve(): name for name in sorted(folders, reverse=True)}
        folders[:] = sorted(name for real, name in fresh.items() if real not in seen)
        seen.update(fresh)
        files += [Path(top, name) for name in names]
    return sorted(files)


def cached_images(
    kind: str, identity: str, shape: tuple[int, ...], pixels: Iterable[bytes]
) -> NDArray[np.uint8]:
    """`pixels` is read only if the cache has nothing whole under this `identity`."""
    path = cache_dir() / "decoded" / f"{kind}-{digest([identity])}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if not _is_whole(path, math.prod(shape)):
            with replacing(path) as draft, draft.open("wb") as cache:
                checksum = 0
                for image in pixels:
                    cache.write(image)
                    checksum = zlib.crc32(image, checksum)
                cache.write(checksum.to_bytes(4))
    return np.memmap(path, np.uint8, "r", shape=shape)


def _is_whole(path: Path, length: int) -> bool:
    """The file is `length` bytes of pixels, and then their CRC-32."""
    if not path.exists() or path.stat().st_size != length + 4:
        return False
    stored = np.memmap(path, np.uint8, "r").data
    return zlib.crc32(stored[:-4]) == int.from_bytes(stored[-4:])


def _with_image(file: Path, read: Callable[[Image.Image], Any]) -> Any:
    with _PILLOWS_LIMIT:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            with Image.open(file) as image:
                if math.prod(image.size) <= MAX_PIXELS:
                    return read(image)
        except (OSError, SyntaxError, ValueError) as error:
            message = f"The image {file} is broken ({error}). Mend it or remove it."
            raise ValueError(message) from None
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    raise ValueError(f"The image {file} has over {MAX_PIXELS:,} pixels, the limit. Shrink it.")


def _square(image: Image.Image, side: int) -> bytes:
    # A JPEG can be decoded at a fraction of its size, many times faster.
    image.draft(None, (2 * side, 2 * side))
    signed = _SIGNED in getattr(image, "tag_v2", {}).get(_SAMPLE_FORMAT, ())
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")) or signed:
        # Pillow would clip these deep greys at 0 and 255.
        image = Image.fromarray(_eight_bits(np.asarray(image), signed))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image if image.mode == "RGB" else image.convert("RGB")
    return ImageOps.fit(image, (side, side), Image.Resampling.LANCZOS).tobytes()


def _eight_bits(values: NDArray[Any], signed: bool) -> NDArray[np.uint8]:
    """Counts and fractions that start from black keep their scale. Others fill the range."""
    if values.dtype.kind != "f" and values.itemsize != 2:
        # Pillow holds signed bytes as unsigned, and unsigned words as signed.
        values = values.view(f"{'i' if signed else 'u'}{values.itemsize}")
    values = values.astype(np.float32)
    finite = np.isfinite(values)
    low, high = values.min(where=finite, initial=np.inf), values.max(where=finite, initial=-np.inf)
    # A camera of 10, 12 or 14 bits stores its counts in 16.
    whites = [white for white in (1, 255, 1023, 4095, 16383, 65535) if white / 4 <= high <= white]
    if whites and low >= 0 and not signed:
        low, high = 0, whites[0]
    if not low < high:
        return np.full(values.shape, 255 * bool(high > 0), np.uint8)
    scaled = (values.clip(low, high) - low) * (255 / (float(high) - float(low)))
    return np.rint(np.nan_to_num(scaled)).astype(np.uint8)
