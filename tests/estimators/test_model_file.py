import json
import re
import zipfile
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

from fairgan_keras import FairClassifier, FairRegressor, FairRepresentation, load
from fairgan_keras.validation import label_key

STORED = Path(__file__).parents[1] / "stored" / "format_1"
pytestmark = pytest.mark.filterwarnings(
    "ignore::fairgan_keras.FairnessWarning", "ignore::fairgan_keras.UnfamiliarRowsWarning"
)


def answers(model, table):
    method = next(x for x in ("predict_proba", "predict", "transform") if hasattr(model, x))
    return getattr(model, method)(table)


@pytest.mark.parametrize("name", ["classifier", "regressor", "representation", "own_network"])
def test_a_file_of_format_1_gives_the_answers_that_it_gave(name):
    model, table = load(STORED / f"{name}.keras"), pd.read_csv(STORED / "rows.csv")
    expected = json.loads((STORED / "answers.json").read_text())[name]
    np.testing.assert_allclose(answers(model, table), expected["answers"], atol=1e-5)
    assert model.evidence_.gap == pytest.approx(expected["gap"])


@pytest.mark.parametrize(
    "name", ["classifier", "repaired", "regressor", "representation", "own_network"]
)
def test_a_file_of_format_2_gives_the_answers_that_it_gave(name):
    folder = STORED.with_name("format_2")
    model = load(folder / f"{name}.keras")
    table = pd.read_csv(folder / "rows.csv", dtype=str, na_filter=False)
    expected = json.loads((folder / "answers.json").read_text())[name]
    np.testing.assert_allclose(answers(model, table), expected["answers"], atol=1e-5)
    assert model.evidence_.gap == pytest.approx(expected["gap"])
    assert model.evidence_.verdict == expected["verdict"]
    if "decisions" in expected:
        assert model.predict(table).tolist() == expected["decisions"]
    if "contributions" in expected:
        np.testing.assert_allclose(model.explain(table), expected["contributions"], atol=1e-3)


def test_format_1_is_still_read_in_its_own_way_once_saved_again(tmp_path):
    model, table = load(STORED / "classifier.keras"), pd.read_csv(STORED / "rows.csv")
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(
        answers(load(tmp_path / "model.keras"), table), answers(model, table)
    )
    assert (
        np.ptp(model.explain(table).sum(axis=1) - logit(model.predict_with_scores(table)[1])) < 1e-8
    )


# NumPy's strings cannot end in the null character.
TEXT = st.text(min_size=1).filter(lambda text: not text.endswith("\0"))


@settings(max_examples=4)
@given(
    labels=st.lists(TEXT.filter(label_key), min_size=2, max_size=3, unique_by=label_key)
    | st.lists(st.integers(-9, 9), min_size=2, max_size=3, unique=True),
    column=st.text(min_size=1),
)
def test_any_labels_and_names_survive(labels, column, tmp_path_factory):
    X, y = pd.DataFrame({column: np.arange(240) % 7}), (labels * 120)[:240]
    model = FairClassifier(steps=2).fit(X, y, sensitive_features=np.arange(240) < 100)
    model.save(path := tmp_path_factory.mktemp("saved") / "model.keras")
    opened = load(path)
    assert opened.classes_.tolist() == sorted(labels)
    assert opened.get_params() == model.get_params()
    assert opened.evidence_.to_json() == model.evidence_.to_json()
    np.testing.assert_array_equal(opened.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("kind", "method"), [(FairRegressor, "predict"), (FairRepresentation, "transform")]
)
def test_the_other_estimators_survive(kind, method, loans, tmp_path):
    X, merit, s = loans(300)
    model = kind(steps=2).fit(X, merit > 0, sensitive_features=s)
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(
        getattr(load(tmp_path / "model.keras"), method)(X), getattr(model, method)(X)
    )


def test_a_damaged_or_newer_file_gets_one_sentence(tmp_path):
    whole, path = (STORED / "classifier.keras").read_bytes(), tmp_path / "model.keras"
    for content in (b"", whole[: len(whole) // 2], whole[:200] + bytes(50) + whole[250:]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut short, damaged"):
            load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("fairgan_keras.json", '{"format": 3}')
    with pytest.raises(ValueError, match="newer"):
        load(path)


def test_a_network_that_holds_code_is_not_saved_over_a_good_file(loans, tmp_path):
    X, merit, s = loans(100)
    network = keras.Sequential([keras.layers.Lambda(lambda x: 2 * x)])
    model = FairClassifier(network=network, steps=1).fit(X, merit > 0, sensitive_features=s)
    (path := tmp_path / "model.keras").write_text("earlier")
    with pytest.raises(ValueError, match="Lambda"):
        model.save(path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize("kind", [FairClassifier, FairRegressor])
def test_the_file_names_nobody(kind, tmp_path):
    random = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "ref": [f"person{each}" for each in range(200)],
            "savings": random.integers(10**6, 10**7, 200),
            "town": ["Smallville"] * 3 + ["Metropolis", "Gotham"] * 98 + ["Gotham"],
            "faith": ["Jedi"] * 2 + ["none", "some"] * 99,
            "y": random.integers(2, size=200) * (1 if kind is FairClassifier else 7654321),
        }
    )
    rows = people.loc[people.index.repeat(12)].reset_index(drop=True)
    model = kind(steps=20).fit(rows.drop(columns="y"), rows["y"], sensitive_features="faith")
    model.save(tmp_path / "model.keras")
    record = zipfile.ZipFile(tmp_path / "model.keras").read("fairgan_keras.json").decode().lower()
    assert model.cluster_column_ == "ref"
    assert not re.findall(r"person\d|smallville|jedi", record)
    assert not set(re.findall(r"(?<![.\d])\d{7}\b", record)) & set(map(str, people["savings"]))


@pytest.mark.parametrize(
    "edit",
    [
        lambda record: record["table"]["columns"].pop(),
        lambda record: record["table"]["schema"]["fields"][0].update(kind="colour"),
        lambda record: record.update(classes=[0]),
        lambda record: record.update(activations=["relu", "magic"]),
        lambda record: record.update(evidence=5),
        lambda record: record["parameters"].update(threshold="high"),
    ],
)
def test_an_edited_file_gets_one_sentence(edit, tmp_path):
    path = tmp_path / "model.keras"
    load(STORED / "classifier.keras").save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    edit(record := json.loads(parts["fairgan_keras.json"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (parts | {"fairgan_keras.json": json.dumps(record)}).items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match="damaged"):
        load(path)
