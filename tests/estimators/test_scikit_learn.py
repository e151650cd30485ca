import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import estimator_checks_generator

from fairgan_keras import FairClassifier, FairRegressor, FairRepresentation

pytestmark = pytest.mark.filterwarnings("ignore::fairgan_keras.FairnessWarning")
_DRAWN = "rows are dealt into folds at random, so a weight and a repeated row agree only roughly"


def checks(estimator, named=""):
    for instance, check in estimator_checks_generator(estimator):
        name = check.func.__name__
        if named in name:
            marks = [pytest.mark.xfail(reason=_DRAWN)] * ("sample_weight_equivalence" in name)
            yield pytest.param(instance, check, id=f"{type(instance).__name__}-{name}", marks=marks)


# The checks pass no groups, so these have no constraint. The classifier stands for all that the
# three share.
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        *checks(FairClassifier(max_gap=None, steps=100, batch_size=32)),
        *checks(FairRegressor(max_gap=None, steps=100, batch_size=32), "regress"),
        *checks(FairRepresentation(penalty_weight=0, steps=10, batch_size=32), "transform"),
    ],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_routes_the_groups(loans):
    X, merit, s = loans(3000)
    pipeline = make_pipeline(FunctionTransformer(), FairClassifier())
    search = GridSearchCV(pipeline, {"fairclassifier__max_gap": [0.01, 0.9]}, cv=2)
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(X, merit > 0, sensitive_features=s.to_numpy())
    assert np.diff(search.cv_results_["mean_test_score"]) > 0.03
    assert search.best_estimator_[-1].groups_ == ["a", "b", "c"]
