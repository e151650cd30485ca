"""The C-SVM of Zafar et al. (2017), Table 1's classical baseline."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import null_space
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import LinearSVC
from sklearn.utils.validation import check_is_fitted, validate_data

from fairgan_keras.validation import check_groups, check_indexes


class CovarianceSVM(ClassifierMixin, BaseEstimator):
    """A linear SVM whose decision function has zero covariance with every group.

    That covariance is w·(μ₁ − μ₀) times a constant, for the groups' mean inputs μ. So the
    constrained SVM is a plain one on the subspace at right angles to μ₁ − μ₀.

    Args:
        C: The weight of the hinge loss, as in `LinearSVC`.
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike, *, sensitive_features: ArrayLike) -> Self:
        check_indexes(X=X, y=y, sensitive_features=sensitive_features)
        inputs, labels = validate_data(self, X, y, dtype=np.float64)
        groups = check_groups(sensitive_features, len(labels))
        means = np.array([inputs[groups.codes == g].mean(axis=0) for g in range(len(groups.names))])
        self.basis_ = null_space(means[1:] - means[0])
        self.svm_ = LinearSVC(C=self.C, loss="hinge", tol=0.1, max_iter=100_000, random_state=0)
        self.classes_ = self.svm_.fit(inputs @ self.basis_, labels).classes_
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        projected = self._project(X)
        return self.svm_.decision_function(projected)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        projected = self._project(X)
        return self.svm_.predict(projected)

    def _project(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.basis_
