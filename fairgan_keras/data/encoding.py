"""The plain encoding of a table that the reproduction uses."""

from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler}


def one_hot_and_scale(scaling: str) -> ColumnTransformer:
    """Scale the numbers, and one-hot encode all else. "?" and "unknown" are categories too.

    Args:
        scaling: "standard" for mean 0 and variance 1, or "minmax" for the range 0 to 1.

    Returns:
        An unfitted scikit-learn transformer for a DataFrame.

    Example:
        >>> X = one_hot_and_scale("standard").fit_transform(load_adult().X)
    """
    return make_column_transformer(
        (SCALERS[scaling](), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
