"""Predictions as a table, for pandas and for Dask."""

from typing import Any

import numpy as np
import pandas as pd


class TablePredictions:
    """For an estimator that says in `_predictions` what its network's outputs mean."""

    _outputs: Any
    _predictions: Any

    def predict_table(self, X: Any) -> Any:
        """A DataFrame with X's index and a column `prediction`; from a classifier, `score` too.

        A Dask DataFrame gives a lazy one, each of whose partitions is scored where it lies.
        """
        if hasattr(X, "map_partitions"):
            from dask.dataframe.utils import make_meta

            return X.map_partitions(self.predict_table, meta=self.predict_table(make_meta(X)))
        is_table = isinstance(X, pd.DataFrame)
        # A filter can leave a partition without rows.
        outputs = np.zeros((0, 1)) if is_table and not len(X) else self._outputs(X)
        return pd.DataFrame(self._predictions(outputs), X.index if is_table else None)
