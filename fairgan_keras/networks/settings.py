"""Numbers that a step reads and never changes."""

from typing import Any

import keras
import numpy as np
from numpy.typing import ArrayLike


class Settings(keras.Layer):
    """Holds them as variables and not as constants, so that one traced step serves other values.

    A saved model leaves them out: their owner makes them again from its configuration.
    """

    def __init__(self, name: str, **values: ArrayLike) -> None:
        super().__init__(dtype="float32", name=name)
        self.held: dict[str, keras.Variable] = {}
        self.built = True
        self.hold(**values)

    def hold(self, **values: ArrayLike) -> None:
        for name, value in values.items():
            array = np.asarray(value, "float32")
            self.held[name] = self.add_weight(
                array.shape, lambda *_, x=array, **__: x, trainable=False, autocast=False, name=name
            )

    def __getitem__(self, name: str) -> Any:
        return self.held[name].value

    def save_own_variables(self, store: Any) -> None:
        pass

    def load_own_variables(self, store: Any) -> None:
        pass
