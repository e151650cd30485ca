"""Models with scikit-learn's interface."""

from fairgan_keras.estimators.covariance_svm import CovarianceSVM

__all__ = ["CovarianceSVM"]
