import hashlib
import lzma

import numpy as np
import pytest

from fairgan_keras.data import load_adult, load_bank
from fairgan_keras.data.fashion import biased_colours, load_garments
from fairgan_keras.data.sources import BUNDLED


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("adult.data", "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d"),
        ("adult.test", "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05"),
    ],
)
def test_the_bundled_files_are_ucis(name, published):
    content = lzma.decompress((BUNDLED / f"{name}.xz").read_bytes())
    assert hashlib.sha256(content).hexdigest() == published


def test_adult():
    adult = load_adult()
    assert adult.X.shape == (48_842, 13)
    assert "sex" not in adult.X
    assert (adult.y[:32_561].sum(), adult.y[32_561:].sum()) == (7841, 3846)
    assert (adult.s == "Female").sum() == 16_192


def test_bank(real_data):
    real_data("bank/bank-full.csv")
    bank = load_bank()
    assert bank.X.shape == (45_211, 15)
    assert "age" not in bank.X
    assert "duration" in bank.X
    assert (bank.y.sum(), (bank.s == "under 25 or over 60").sum()) == (5289, 1997)


def test_the_garments_and_their_colours():
    train, test = load_garments()
    assert np.bincount(train.labels).tolist() == [6000, 6000]
    assert np.bincount(test.labels).tolist() == [1000, 1000]
    images = train.painted(biased_colours(train.labels, np.random.default_rng(0)))
    yellow = images[..., 2].max(axis=(1, 2)) == 0
    assert yellow[train.labels == 0].mean() == pytest.approx(0.9, abs=0.015)
    assert yellow[train.labels == 1].mean() == pytest.approx(0.1, abs=0.015)
