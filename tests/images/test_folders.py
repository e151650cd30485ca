import struct

import numpy as np
import pytest
from PIL import Image

from fairgan_keras.images import folders
from fairgan_keras.images.folders import ImageFolder
from fairgan_keras.images.sets import Pooled, Subset


def test_images_of_every_kind_come_out_upright_square_and_in_colour(tmp_path):
    folder = tmp_path / "photos"
    (folder / "inner").mkdir(parents=True)
    bright_top = Image.fromarray(np.repeat(np.uint8([255, 0]), 512).reshape(32, 32))
    turned = Image.Exif()
    turned[0x0112] = 6
    bright_top.rotate(90).save(folder / "0.JPG", exif=turned)
    Image.new("RGBA", (50, 20), (255, 0, 0, 0)).save(folder / "1.png")
    Image.fromarray(np.full((9, 9), 32768, np.uint16)).save(folder / "2.png")
    Image.new("CMYK", (20, 40), (255, 0, 255, 0)).save(folder / "inner" / "3.tif")
    (folder / "notes.txt").write_text("not an image")
    (folder / "._0.JPG").write_text("a Mac's record")
    (folder / "inner" / "loop").symlink_to(folder)

    found = ImageFolder.scan(folder)
    images = found.decoded(8)
    assert found.strays == {".txt": 1, "hidden": 1}
    assert images[0, 0].min() > 240 > 15 > images[0, -1].max()
    assert images[1:, 4, 4].tolist() == [[255] * 3, [128] * 3, [0, 255, 0]]

    Image.new("RGB", (8, 8), "blue").save(folder / "1.png")
    assert ImageFolder.scan(folder).decoded(8)[1, 0, 0].tolist() == [0, 0, 255]
    (folder / "0.JPG").write_bytes((folder / "0.JPG").read_bytes()[:-40])
    with pytest.raises(ValueError, match=r"0\.JPG is broken"):
        ImageFolder.scan(folder).decoded(8)


@pytest.mark.parametrize(
    ("kind", "black", "white"),
    [
        ("i2", -1000, 3000),
        ("i1", -128, 127),
        ("u2", 0, 4095),
        ("i4", 10**6, 10**8),
        ("u4", 0, 2**32 - 1),
        ("f4", -1, 1),
        ("f4", 0, 0.001),
    ],
)
def test_a_scan_of_any_depth_keeps_its_contrast(kind, black, white, tmp_path):
    ramp = np.tile(np.linspace(black, white, 16), (16, 1)).astype(f"<{kind}")
    # By hand, since Pillow writes few of the depths that it reads.
    tags = {256: 16, 257: 16, 258: 8 * ramp.itemsize, 259: 1, 262: 1, 273: 134, 277: 1, 278: 16}
    tags |= {279: ramp.nbytes, 339: "uif".index(kind[0]) + 1}
    entries = b"".join(struct.pack("<HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    header = struct.pack("<2sHIH", b"II", 42, 8, len(tags)) + entries + bytes(4)
    (tmp_path / "scan.tif").write_bytes(header + ramp.tobytes())
    row = ImageFolder.scan(tmp_path).decoded(16)[0, 0, :, 0]
    np.testing.assert_allclose(row, np.linspace(0, 255, 16), atol=2)


def test_a_photograph_past_pillows_limit_is_read_up_to_ours(tmp_path, monkeypatch):
    Image.new("RGB", (400, 300), "blue").save(tmp_path / "large.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert ImageFolder.scan(tmp_path).decoded(8)[0, 0, 0, 2] > 250
    assert Image.MAX_IMAGE_PIXELS == 1000
    monkeypatch.setattr(folders, "MAX_PIXELS", 100_000)
    with pytest.raises(ValueError, match="over 100,000 pixels"):
        ImageFolder.scan(tmp_path).decoded(16)


def test_views_index_as_copies_would():
    images, rows = np.arange(20, dtype="uint8").reshape(10, 2), np.array([7, 1, 4])
    view, copy = Pooled(Subset(images, rows), images), np.concatenate([images[rows], images])
    for index in (slice(1, 5), np.array([[0, 12], [3, 2]])):
        np.testing.assert_array_equal(view[index], copy[index])
