import errno
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairgan_keras import load
from fairgan_keras.cli import main, outputs
from fairgan_keras.cli.arguments import parser
from fairgan_keras.data import load_adult
from fairgan_keras.workflows import table_predict

FIT = "fit {} --target income --sensitive sex --favourable high --out {}"


def run(template, *paths):
    paths = iter(paths)
    return main([str(next(paths)) if word == "{}" else word for word in template.split()])


@pytest.fixture(scope="module")
def people():
    adult = load_adult()
    table = adult.X.assign(sex=adult.s, income=np.where(adult.y, "high", "low"))[:3000]
    return table.assign(share=table["age"] / 8, ref=[f"{row:06}" for row in range(3000)])


@pytest.fixture(scope="module")
def fitted(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("données à part")
    people.to_csv(folder / "people.csv", index=False)
    assert run(FIT, folder / "people.csv", folder / "model.keras") == 0
    return folder / "people.csv", folder / "model.keras"


def test_an_untidy_file_gives_the_clean_files_model_and_a_full_report(
    people, fitted, tmp_path, capsys
):
    untidy = people.rename(columns={"sex": " Sex "})
    untidy.loc[::7, " Sex "] = " " + untidy[" Sex "].str.lower()
    untidy.loc[::5, "income"] = untidy["income"].str.upper() + "."
    text = untidy.to_csv(sep=";", decimal=",", index=False).replace("\n", "\r\n\r\n")
    (tmp_path / "untidy.csv").write_bytes(f"Census extract\n\n{text}".encode("utf-8-sig"))
    assert (
        run(FIT + " --report {}", *(tmp_path / x for x in ("untidy.csv", "m.keras", "r.html"))) == 0
    )
    np.testing.assert_array_equal(
        load(tmp_path / "m.keras").predict_proba(people), load(fitted[1]).predict_proba(people)
    )
    said = capsys.readouterr().out
    for part in (
        "Unconstrained",
        "Gained “high”",
        "“relationship” (4",
        "“ref” is not used: an identifier",
    ):
        assert part in said
    assert "relationship" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_predict_keeps_every_row_and_value_and_formulas_stay_text(people, fitted, tmp_path, capsys):
    notes = [
        "NA",
        "",
        "-5",
        "+44 20 7946",
        'two\nlines, "quoted"',
        "=1+1",
        "@SUM(A1)",
        "-2+3+cmd|x",
    ]
    table = people[:8].drop(columns=["sex", "income"]).assign(note=notes, score="1.10")
    table.loc[2, "occupation"] = "Astronaut"
    table.rename(columns=str.upper).rename(columns={"SCORE": "score"}).to_csv(
        tmp_path / "new.csv", index=False
    )
    assert run("predict {} {} --out {}", fitted[1], tmp_path / "new.csv", tmp_path / "out.csv") == 0
    out = pd.read_csv(tmp_path / "out.csv", dtype=str, na_filter=False)
    assert list(out["NOTE"]) == notes[:5] + [f"'{formula}" for formula in notes[5:]]
    assert list(out["REF"]) == list(table["ref"])
    assert set(out["score"]) == {"1.10"}
    model = load(fitted[1])
    assert list(out["prediction"]) == list(model.predict(table))
    np.testing.assert_allclose(
        out["model_score"].astype(float), model.predict_proba(table)[:, 0], atol=1e-8
    )
    assert "In 1 of the rows, “occupation”" in capsys.readouterr().out


def test_audit_gives_json_and_fails_past_a_gap(people, fitted, capsys):
    audit = "audit {} --prediction income --sensitive sex --sensitive age:40 --json --max-gap "
    assert run(audit + "0.1", fitted[0]) == 3
    figures = json.loads(capsys.readouterr().out)
    rates = (people["income"] == "high").groupby([people["sex"], people["age"] < 40]).mean()
    assert figures["disparate_impact_difference"]["value"] == pytest.approx(np.ptp(rates))
    assert figures["groups"][0] == "Female, 40 or more"
    assert run(audit + f"{np.ptp(rates) + 0.001}", fitted[0]) == 0
    assert run(audit + f"{np.ptp(rates) + 0.001} --strict", fitted[0]) == 3


def test_a_frontier_for_a_quantity(fitted, tmp_path):
    assert (
        run("frontier {} --target hours-per-week --sensitive sex --out {}", fitted[0], tmp_path)
        == 0
    )
    table = pd.read_csv(tmp_path / "frontier.csv")
    assert table["gap"].iloc[-1] < table["gap"].iloc[0] / 2
    assert (tmp_path / "frontier.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, "--sensitive sx", "did you mean 'sex'"),
        ({"sex": "Male"}, "--sensitive sex", "at least two"),
        ({"sex": ["Male", "", "Female"] * 100}, "--sensitive sex", "--missing-as-group"),
        ({"income": ["high", "low", None] * 100}, "--sensitive sex", "empty in 100 of 300"),
        ({}, "--sensitive age", "continuous"),
        ({}, "--sensitive sex --favourable rich", "not among"),
        ({}, "--sensitive sex --min-ratio 0.8", "--favourable"),
    ],
)
def test_a_mistake_gets_one_sentence_and_no_file(
    change, options, message, people, tmp_path, capsys
):
    people[:300].assign(**change).to_csv(tmp_path / "in.csv", index=False)
    assert (
        run(f"fit {{}} --target income {options} --out {{}}", tmp_path / "in.csv", tmp_path / "m")
        == 1
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert os.listdir(tmp_path) == ["in.csv"]


def test_no_file_is_overwritten_or_left_half_written(fitted, tmp_path, monkeypatch, capsys):
    (out := tmp_path / "out.csv").write_text("earlier")
    assert run("predict {} {} --out {}", *fitted[::-1], out) == 1
    assert run("predict {} {} --overwrite --out {}", *fitted[::-1], fitted[0]) == 1

    def full_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full_disk)
    assert run("predict {} {} --overwrite --out {}", *fitted[::-1], out) == 1
    assert "No space left" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_second_writer_is_refused_while_the_first_works(fitted, tmp_path, monkeypatch, capsys):
    command = "predict {} {} --out {}", fitted[1], fitted[0], tmp_path / "out.csv"
    monkeypatch.setattr(table_predict, "run", lambda *_: run(*command))
    assert run(*command) == 1
    assert "Another process is writing" in capsys.readouterr().err
    monkeypatch.undo()
    assert run(*command) == 0


def test_a_writer_that_is_just_ending_is_waited_for(fitted, tmp_path):
    command = ["predict", str(fitted[1]), str(fitted[0]), f"--out={tmp_path / 'out.csv'}"]
    holding = threading.Event()

    def hold():
        with outputs.reserved(parser().parse_args(command)):
            holding.set()
            time.sleep(0.2)

    threading.Thread(target=hold).start()
    assert holding.wait(60)
    assert main(command) == 0


def test_audit_and_predict_do_not_import_tensorflow(fitted, tmp_path):
    table, model = map(str, fitted)
    commands = [
        ["audit", table, "--sensitive=sex", "--prediction=income", f"--report={tmp_path / 'r'}"],
        ["predict", model, table, f"--out={tmp_path / 'p'}"],
    ]
    code = (
        "import sys; from fairgan_keras.cli import main; assert 'pandas' not in sys.modules;"
        f"assert not any(map(main, {commands}));"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], check=True)


def test_predict_counts_the_numbers_that_it_had_to_fill_in(people, fitted, tmp_path, capsys):
    people[:10].assign(age=[None] * 3 + [40] * 7).to_csv(tmp_path / "in.csv", index=False)
    assert run("predict {} {} --out {}", fitted[1], tmp_path / "in.csv", tmp_path / "out.csv") == 0
    said = capsys.readouterr().out
    assert "In 3 of the rows, “age” is empty" in said
    assert said.count("is empty") == 1


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_table_is_printed_whatever_the_locale(encoding, fitted):
    command = ["audit", fitted[0], "--sensitive=sex", "--prediction=income"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "fairgan_keras", *command],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "PYTHONIOENCODING": encoding},
    )
    assert "“Female” gets “high”" in printed.decode("utf-8")
