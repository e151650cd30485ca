"""A user's folder of images, decoded once into a cache that is mapped rather than loaded."""

import hashlib
import math
import os
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fairgan_keras.storage import cache_dir, replacing

MAX_IMAGES = 5_000_000
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"}
_SUFFIXES |= {".ppm", ".pgm"}


@dataclass(frozen=True)
class ImageFolder:
    """The images at any depth, in order of name. `strays` counts the other files by suffix."""

    path: Path
    files: list[Path]
    strays: dict[str, int]

    @classmethod
    def scan(cls, path: Path, leaving_out: Iterable[Path] = ()) -> "ImageFolder":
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
        return cached_images("folder", repr((side, stamps)), (len(stamps), side, side, 3), pixels)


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
    path = cache_dir() / "decoded" / f"{kind}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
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
    try:
        with Image.open(file) as image:
            return read(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"The image {file} is broken ({error}). Mend it or remove it.") from None


def _square(image: Image.Image, side: int) -> bytes:
    # A JPEG can be decoded at a fraction of its size, many times faster.
    image.draft(None, (2 * side, 2 * side))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these deep greys at 255, and so turn them white.
        values = np.asarray(image, np.float64)
        white = 65535 if image.mode != "F" or values.max() > 255 else 255 if values.max() > 1 else 1
        image = Image.fromarray(np.rint(values.clip(0, white) * 255 / white).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return ImageOps.fit(image.convert("RGB"), (side, side), Image.Resampling.LANCZOS).tobytes()
