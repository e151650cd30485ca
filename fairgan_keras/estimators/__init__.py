"""scikit-learn's faces of the training classes, and the paper's C-SVM."""

from fairgan_keras.estimators.classifier import FairClassifier
from fairgan_keras.estimators.covariance_svm import CovarianceSVM
from fairgan_keras.estimators.evidence import Evidence, FairnessWarning
from fairgan_keras.estimators.loading import load
from fairgan_keras.estimators.regressor import FairRegressor
from fairgan_keras.estimators.representation import FairRepresentation

__all__ = [
    "CovarianceSVM",
    "Evidence",
    "FairClassifier",
    "FairRegressor",
    "FairRepresentation",
    "FairnessWarning",
    "load",
]
