"""Conditioning on the true label, for DI_Y and EMD_Y."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairgan_keras.validation import Categories, check_labels


def rows_by_label(
    y_true: ArrayLike, groups: Categories
) -> Iterator[tuple[NDArray[np.bool_], Categories]]:
    """Yield each true label's rows, with the groups of those rows."""
    labels = check_labels(y_true, "y_true", len(groups.codes))
    for code, label in enumerate(labels.names):
        rows = labels.codes == code
        sizes = np.bincount(groups.codes[rows], minlength=len(groups.names))
        if not sizes.all():
            raise ValueError(
                f"Group {groups.names[sizes.argmin()]!r} has no row with y_true={label!r}, "
                "so the gap given that label is undefined."
            )
        yield rows, Categories(groups.codes[rows], groups.names)
