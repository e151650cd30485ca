from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fairgan_keras import FairClassifier, FairRegressor
from fairgan_keras.training import reuse

pytestmark = pytest.mark.filterwarnings("ignore::fairgan_keras.FairnessWarning")


def kernel(design, loans, rows, seed, offset=0.0, **options):
    X, merit, groups = loans(rows, seed, offset=offset)
    y = merit if design is FairRegressor else merit > 0
    model = design(random_state=seed, steps=60, batch_size=150, **options)
    return model.fit(X, y, sensitive_features=groups).predictor_.kernels[0]


@pytest.mark.parametrize(
    ("design", "shared", "earlier", "later"),
    [
        (FairClassifier, {"penalty": "wasserstein"}, {"max_gap": 0.2}, {"max_gap": 0.01}),
        (
            FairClassifier,
            {"max_gap": None, "selection_rate": 0.3, "pos_label": True},
            {"min_ratio": 0.7},
            {"min_ratio": 0.95},
        ),
        (FairRegressor, {}, {"max_gap": 0.5}, {"max_gap": 0.05}),
    ],
)
def test_a_fit_on_an_earlier_fits_step_equals_a_first_fit(loans, design, shared, earlier, later):
    reuse.forget()
    first = kernel(design, loans, 1500, 1, **shared, **later)
    reuse.forget()
    kernel(design, loans, 1510, 2, offset=0.5, **shared, **earlier)
    (traced,) = reuse._idle.values()
    np.testing.assert_array_equal(kernel(design, loans, 1500, 1, **shared, **later), first)
    assert list(reuse._idle.values()) == [traced]


def test_fits_whose_steps_differ_share_nothing(loans):
    reuse.forget()
    for rate in (0.2, 0.3):
        kernel(FairClassifier, loans, 1500, 1, selection_rate=rate, pos_label=True)
    assert len(reuse._idle) == 2


def test_threads_do_not_train_the_same_model(loans):
    def fit(seed):
        return kernel(FairClassifier, loans, 1500, seed)

    in_turn = [fit(seed) for seed in range(2)]
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_equal(list(pool.map(fit, range(2))), in_turn)


def test_a_repeated_fit_gives_its_variables_no_new_names_for_tensorflow_to_keep(loans):
    def names():
        reuse.forget()
        options = {"selection_rate": 0.3, "pos_label": True, "penalty": "wasserstein"}
        kernel(FairClassifier, loans, 1500, 1, **options)
        (model,) = reuse._idle.values()
        return [variable.path for variable in (*reuse._state(model), *model.metrics_variables)]

    assert names() == names()
