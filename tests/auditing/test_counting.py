import numpy as np
import pandas as pd
import pytest

from fairgan_keras import audit


def flat(report):
    def leaves(value):
        if isinstance(value, dict):
            return [leaf for name, item in value.items() for leaf in (name, *leaves(item))]
        return [x for item in value for x in leaves(item)] if isinstance(value, list) else [value]

    return leaves(report.figures)


def audited(table, **more):
    return audit(
        table["hired"],
        sensitive_features=table[["race", "sex"]],
        y_true=table["good"],
        baseline=table["old"],
        missing_group="exclude",
        pos_label=1,
        **{role: table[name] for role, name in more.items()},
    )


def test_a_dask_table_on_two_workers_has_the_figures_of_one_machine(applicants, tmp_path):
    distributed, frames = pytest.importorskip("distributed"), pytest.importorskip("dask.dataframe")
    # The usual spelling is not the usual one in every part.
    table = applicants.assign(
        race=applicants["race"].mask(applicants.index < 700, applicants["race"].str.upper())
    )
    table.loc[::50, "weight"] = 0
    for place, start in enumerate(range(0, len(table), 700)):
        table[start : start + 700].to_parquet(tmp_path / f"{place}.parquet", index=False)
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster):
        spread = frames.read_parquet(tmp_path)
        for more in ({}, {"survey_weight": "weight"}, {"scores": "score"}):
            assert flat(audited(spread, **more)) == pytest.approx(flat(audited(table, **more)))
        few = audit(
            spread["hired"][spread["score"] > 0.2],
            sensitive_features=spread["race"][spread["score"] > 0.2],
        )
        assert few["rows"] == np.sum(table["score"] > 0.2)
        with pytest.raises(ValueError, match="one Dask DataFrame, or none"):
            audit(spread["hired"], sensitive_features=pd.Series(table["race"]))
