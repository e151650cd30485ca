"""The plain encoding of a table that the reproduction uses."""

from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler}


def one_hot_and_scale(scaling: str) -> ColumnTransformer:
    """Numbers are scaled, and all else is one-hot. "?" and "unknown" are categories too."""
    return make_column_transformer(
        (SCALERS[scaling](), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
