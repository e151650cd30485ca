"""The estimators' use of the training classes. Only fitting imports this, and with it Keras."""

import keras
import numpy as np

from fairgan_keras.estimators.plans import Problem
from fairgan_keras.training import (
    DemographicParityModel,
    Divergence,
    EqualizedOddsModel,
    group_batches,
)
from fairgan_keras.training.building import rising_then_falling

_CRITIC_STEPS = 3


def train(
    problem: Problem,
    network: keras.Model,
    loss: str,
    divergence: Divergence | None,
    penalty_weight: float = 1.0,
    head: keras.Model | None = None,
    only_class: int | None = None,
) -> None:
    """Algorithm 1 or 2 on `network`, or on `head` behind it. `only_class` is equal opportunity."""
    plan, classes = problem.plan, problem.classes
    strata = 1 if classes is None or only_class is not None else int(classes.max()) + 1
    groups = int(problem.groups.max()) + 1
    model = (
        DemographicParityModel(network, divergence, penalty_weight, num_groups=groups)
        if strata == 1 and head is None
        else EqualizedOddsModel(
            network, head, divergence, penalty_weight, num_groups=groups, num_classes=strata
        )
    )
    model.compile(
        keras.optimizers.Adam(rising_then_falling(plan.learning_rate, plan.steps)),
        loss,
        critic_optimizer=keras.optimizers.Adam(1e-3, beta_1=0.5),
        steps_per_execution=200 if problem.inputs.ndim == 2 else 1,
        # On so short a fit, TensorFlow's XLA would take longer to compile than it saves.
        jit_compile="auto",
    )
    criterion = "equalized_odds" if only_class is None else "equal_opportunity"
    pairwise = isinstance(divergence, Divergence)
    batches = group_batches(
        problem.inputs,
        problem.targets,
        problem.groups,
        criterion="demographic_parity" if classes is None else criterion,
        classes=classes,
        pos_label=only_class,
        batch_size=plan.rows_of_a_cell(strata, groups, pairwise),
        shared_draw=True,
        shared_rows=plan.batch_size,
        critic_steps=_CRITIC_STEPS if model.critic_variables else 0,
        steps=plan.steps,
        loss_weight=problem.weights,
        seed=problem.seed,
    )
    if not np.isfinite(model.fit(batches, **problem.watchers).history["loss"]).all():
        raise FloatingPointError("Training diverged. Try a smaller learning_rate.")
