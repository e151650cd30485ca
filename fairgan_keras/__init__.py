"""Fair learning with Wasserstein critics, on Keras 3.

Importing the package, or its metrics, does not import TensorFlow.
"""

from fairgan_keras import metrics

__version__ = "0.1.0"
__all__ = ["metrics"]
