import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from fairgan_keras.data import DataUnavailableError
from fairgan_keras.data.celeba import load_celeba, load_faces


@pytest.fixture
def official(tmp_path, monkeypatch):
    """The official layout, unpacked: five labelled ids, and images for all but the third."""
    folder = tmp_path / "data" / "celeba"
    (folder / "img_align_celeba").mkdir(parents=True)
    lines = ["5", "Attractive Male "]
    for face in range(1, 6):
        lines.append(f"{face:06}.jpg {1 if face < 3 else -1:2} {1 if face % 2 else -1:2}")
        # A white frame all round the central 108 pixels, which the crop must leave out.
        pixels = np.full((218, 178, 3), 255, np.uint8)
        pixels[55:163, 35:143] = 20 * face
        if face != 3:
            Image.fromarray(pixels).save(folder / f"img_align_celeba/{face:06}.jpg", quality=100)
    (folder / "list_attr_celeba.txt").write_text("\r\n".join(lines))
    monkeypatch.setenv("FAIRGAN_KERAS_DATA", str(folder.parent))
    return folder


def pack(folder):
    shutil.make_archive(folder / "img_align_celeba", "zip", folder, "img_align_celeba")
    shutil.rmtree(folder / "img_align_celeba")


@pytest.mark.parametrize("zipped", [False, True])
def test_labels_stay_with_their_faces(official, zipped):
    if zipped:
        pack(official)
    data = load_celeba()
    assert isinstance(data.X, np.memmap)
    assert data.X.shape == (4, 64, 64, 3)
    assert np.abs(data.X - np.reshape([20, 40, 80, 100], (4, 1, 1, 1))).max() <= 2
    assert data.y.tolist() == [1, 1, 0, 0]
    assert data.s.tolist() == ["male", "female", "female", "male"]
    assert data.description == "4 faces at 64×64, central 108 pixels of the originals"


def test_faces_already_cut_are_left_as_they_are(official):
    pixels = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(official / "000003.png")
    faces = load_faces(3, 3)
    np.testing.assert_array_equal(faces.images[0], pixels)
    assert "already cut" in faces.description


def test_the_cache_is_reused_until_it_or_an_image_changes(official):
    first = load_faces().images
    path, expected = first.filename, np.array(first)
    written = path.stat().st_mtime_ns
    del first
    assert load_faces().images.filename.stat().st_mtime_ns == written

    for damaged in (b"cut short", bytes(path.stat().st_size)):
        path.write_bytes(damaged)
        np.testing.assert_array_equal(load_faces().images, expected)
    Image.new("RGB", (178, 218)).save(official / "img_align_celeba/000001.jpg")
    assert load_faces().images[0].max() == 0


@pytest.mark.parametrize("zipped", [False, True])
def test_a_corrupt_image_is_named(official, cache, zipped):
    image = official / "img_align_celeba/000004.jpg"
    image.write_bytes(image.read_bytes()[:900])
    if zipped:
        pack(official)
    with pytest.raises(DataUnavailableError, match=r"000004\.jpg.* is corrupt"):
        load_faces()
    assert [path for path in cache.rglob("celeba-*") if path.suffix != ".lock"] == []


def test_a_web_page_saved_as_the_archive_is_named(official):
    (official / "img_align_celeba.zip").write_text("<html>Quota exceeded")
    with pytest.raises(DataUnavailableError, match=r"img_align_celeba\.zip is cut short"):
        load_faces()


def test_a_missing_set_says_where_to_get_it_and_where_to_put_it(monkeypatch, cache):
    monkeypatch.delenv("FAIRGAN_KERAS_DATA", raising=False)
    with pytest.raises(DataUnavailableError, match="mmlab") as error:
        load_faces()
    assert str(cache / "celeba") in str(error.value)


def test_real_originals_are_cut_as_the_real_small_faces_were(real_data, tmp_path, monkeypatch):
    originals = real_data("others/celeba-originals-sample.zip")
    labels = real_data("celeba/list_attr_celeba.txt.gz")
    small = load_faces(1, 200).images
    (tmp_path / "celeba").mkdir()
    shutil.copy(labels, tmp_path / "celeba")
    zipfile.ZipFile(originals).extractall(tmp_path / "celeba")
    monkeypatch.setenv("FAIRGAN_KERAS_DATA", str(tmp_path))
    # What is left is WebP's loss.
    assert np.abs(load_faces().images.astype(int) - small).mean() < 4
