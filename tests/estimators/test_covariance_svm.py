import numpy as np
import pytest
from scipy.optimize import minimize

from fairgan_keras.estimators import CovarianceSVM


def data(groups):
    random = np.random.default_rng(0)
    s = random.integers(groups, size=80)
    X = random.normal(size=(80, 4)) + np.eye(4)[s]
    return X, (X.sum(axis=1) + X[:, 0] + random.normal(size=80) > 1.5).astype(int), s


@pytest.mark.parametrize("groups", [2, 3])
def test_it_reaches_the_optimum_of_the_constrained_problem(groups):
    X, y, s = data(groups)
    centred = np.eye(groups)[s][:, 1:] - np.eye(groups)[s][:, 1:].mean(axis=0)
    signed = (2 * y - 1)[:, None] * np.c_[X, np.ones(80)]
    # Zafar's problem as printed: five weights, and a slack for each row.
    solved = minimize(
        lambda v: v[:5] @ v[:5] / 2 + v[5:].sum(),
        np.zeros(85),
        method="SLSQP",
        bounds=[(None, None)] * 5 + [(0, None)] * 80,
        constraints=[
            {"type": "ineq", "fun": lambda v: signed @ v[:5] + v[5:] - 1},
            {"type": "eq", "fun": lambda v: centred.T @ X @ v[:4]},
        ],
    )

    svm = CovarianceSVM().fit(X, y, sensitive_features=s)
    intercept = svm.decision_function(np.zeros((1, 4)))
    weights = np.r_[svm.decision_function(np.eye(4)) - intercept, intercept]
    objective = weights @ weights / 2 + np.maximum(1 - signed @ weights, 0).sum()
    np.testing.assert_allclose(centred.T @ svm.decision_function(X), 0, atol=1e-9)
    assert objective == pytest.approx(solved.fun, rel=0.01)
