import json

import numpy as np
import pytest


def test_audit_gives_json_and_fails_past_a_gap(run, people, fitted, capsys):
    audit = "audit {} --prediction income --sensitive sex --sensitive age:40 --json --max-gap "
    assert run(audit + "0.1", fitted[0]) == 3
    figures = json.loads(capsys.readouterr().out)
    rates = (people["income"] == "high").groupby([people["sex"], people["age"] < 40]).mean()
    assert figures["disparate_impact_difference"]["value"] == pytest.approx(np.ptp(rates))
    assert figures["groups"][0] == "Female, 40 or more"
    assert run(audit + f"{np.ptp(rates) + 0.001}", fitted[0]) == 0
    assert run(audit + f"{np.ptp(rates) + 0.001} --strict", fitted[0]) == 3
