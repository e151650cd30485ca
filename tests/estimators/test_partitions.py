import numpy as np
import pandas as pd
import pytest

from fairgan_keras import FairClassifier, FairRegressor, load

pytestmark = pytest.mark.filterwarnings("ignore::fairgan_keras.FairnessWarning")
WITHOUT_TENSORFLOW = "import sys; sys.modules.update(tensorflow=None, keras=None, jax=None)"


def test_workers_without_tensorflow_score_a_dask_table_with_a_saved_model(loans, tmp_path):
    distributed, frames = pytest.importorskip("distributed"), pytest.importorskip("dask.dataframe")
    X, merit, _ = loans(1500)
    y = np.where(merit > 0, "repaid", "lost")
    FairClassifier(sensitive_columns="group", steps=100).fit(X, y).save(tmp_path / "model.keras")
    model = load(tmp_path / "model.keras")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        preload=[WITHOUT_TENSORFLOW],
    )
    with cluster, distributed.Client(cluster) as client:
        with pytest.raises(ImportError):
            client.run(__import__, "tensorflow")
        spread = frames.from_pandas(X.assign(row=X.index), npartitions=5)
        # The first partition is left empty.
        model.predict_table(spread[spread["row"] >= 400]).to_parquet(tmp_path / "scored")
        scored = frames.read_parquet(tmp_path / "scored").compute()
    assert scored.index.tolist() == list(range(400, 1500))
    assert scored["prediction"].tolist() == model.predict(X[400:]).tolist()
    np.testing.assert_allclose(scored["score"], model.predict_proba(X[400:])[:, 1])


def test_a_regressors_table_keeps_the_index_and_its_columns_without_rows(loans):
    X, merit, _ = loans(500)
    model = FairRegressor(sensitive_columns="group", steps=50).fit(X, np.c_[merit, -merit])
    table = model.predict_table(X[::-7])
    pd.testing.assert_index_equal(table.index, X.index[::-7])
    np.testing.assert_array_equal(table, model.predict(X[::-7]))
    pd.testing.assert_frame_equal(model.predict_table(X[:0]), table[:0], check_index_type=False)
