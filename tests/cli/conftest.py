import numpy as np
import pytest

from fairgan_keras.cli import main
from fairgan_keras.data import load_adult


@pytest.fixture(scope="session")
def run():
    """Run a command line in which each {} stands for the next path."""

    def run(template, *paths):
        paths = iter(paths)
        return main([str(next(paths)) if word == "{}" else word for word in template.split()])

    return run


@pytest.fixture(scope="session")
def people():
    adult = load_adult()
    table = adult.X.assign(sex=adult.s, income=np.where(adult.y, "high", "low"))[:3000]
    return table.assign(share=table["age"] / 8, ref=[f"{row:06}" for row in range(3000)])


@pytest.fixture(scope="session")
def fitted(run, people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("données à part")
    people.to_csv(folder / "people.csv", index=False)
    fit = "fit {} --target income --sensitive sex --favourable high --out {}"
    assert run(fit, folder / "people.csv", folder / "model.keras") == 0
    return folder / "people.csv", folder / "model.keras"


@pytest.fixture(scope="session")
def scored(people, tmp_path_factory):
    """With the points that an old model gives, which favour men."""
    points = 20 * people["education-num"] + 2 * people["age"] + 150 * (people["sex"] == "Male")
    path = tmp_path_factory.mktemp("repair") / "scored.csv"
    people.assign(old=points + np.random.default_rng(0).normal(0, 20, 3000)).to_csv(
        path, index=False
    )
    return path
