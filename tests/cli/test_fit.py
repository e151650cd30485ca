import os

import numpy as np
import pytest

from fairgan_keras import load

FIT = "fit {} --target income --sensitive sex --favourable high --out {}"


def test_an_untidy_file_gives_the_clean_files_model_and_a_full_report(
    run, people, fitted, tmp_path, capsys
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
    change, options, message, run, people, tmp_path, capsys
):
    people[:300].assign(**change).to_csv(tmp_path / "in.csv", index=False)
    assert (
        run(f"fit {{}} --target income {options} --out {{}}", tmp_path / "in.csv", tmp_path / "m")
        == 1
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert os.listdir(tmp_path) == ["in.csv"]
