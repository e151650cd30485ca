"""The estimators' use of the training classes. Only fitting imports this, and with it Keras."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from fairgan_keras.estimators import assembly
from fairgan_keras.estimators.cells import Cells
from fairgan_keras.estimators.plans import Problem
from fairgan_keras.estimators.predictors import Committee, KerasPredictor, Trained
from fairgan_keras.networks.convnet import WithSideTasks
from fairgan_keras.networks.defaults import Members
from fairgan_keras.training import (
    DemographicParityModel,
    Divergence,
    EqualizedOddsModel,
    ExactWasserstein,
    Wasserstein,
    group_batches,
)
from fairgan_keras.training.building import building, rising_then_falling
from fairgan_keras.training.constraints import Constraint
from fairgan_keras.training.penalized_model import PenalizedModel
from fairgan_keras.training.reuse import traced_before
from fairgan_keras.training.steering import Population, steered_batches

# With more, the network answers its multipliers late, and the two swing.
_MOMENTUM = 0.5
_CRITIC_STEPS = 3
# Every two groups have a critic of their own in every stratum.
_MOST_CRITICS = 60
# An extra round repeats the end of the schedule: this share of it.
_SHARE_REPEATED = 0.4
# A small table's columns are filled up to a multiple of this, so that like tables share a step.
_ROUND_COLUMNS, _MOST_ROWS_FILLED = 16, 50_000


@dataclass(frozen=True)
class Task:
    """What the network is to learn. `offsets` are added to its log-odds."""

    targets: NDArray[Any]
    outputs: int
    activation: str
    loss: str
    offsets: NDArray[np.float64] | None = None


def train_to_limit(
    problem: Problem,
    task: Task,
    given: keras.Model | None,
    cells: Cells,
    constraint: Constraint | None,
) -> Trained:
    """Algorithm 1 or 2, with multipliers that follow rows which the network does not learn from."""
    plan, steering = problem.plan, np.flatnonzero(problem.steering)
    fresh, network, inputs = _steered_model(problem, task, given, cells, constraint)
    people = _population(problem, task, cells, inputs)
    share = 1 / 16 if problem.members > 1 else 1 / 8
    cell_rows = plan.rows_of_a_cell(cells.bounded.size, share) * cells.bounded.ravel()
    batches = steered_batches(
        people,
        members=problem.members,
        batch_size=plan.batch_size,
        cell_rows=cell_rows * (constraint is not None),
        steps=plan.steps,
        seed=problem.seed,
    )

    def trained(model: PenalizedModel) -> Trained:
        if problem.members > 1:
            kernel, *rest = model.networks[0].arrays()
            committee = Committee(task.activation, kernel[: problem.inputs.shape[1]], *rest)
            kinds = cells.kinds
            outputs = committee.out_of_fold(problem.inputs, problem.folds, kinds, task.offsets)
            return Trained(committee.averaged(), outputs)
        predictor = KerasPredictor(network)
        return Trained(predictor, predictor(problem.inputs[steering]) if len(steering) else None)

    def is_settled(model: PenalizedModel, outputs: Any) -> bool:
        if constraint is None or outputs is None:
            return True
        keys, weights = outputs, people.weights[steering]
        if task.activation == "softmax":
            keys = (outputs.argmax(axis=1) + outputs.max(axis=1) / 2)[:, None]
        return model.divergences[0].is_met(*cells.typical_outputs(steering, outputs, weights, keys))

    # A callback could keep the model, and any other network stays with the estimator.
    shared = problem.members > 1 and not problem.watchers["callbacks"]
    outputs = task.activation, task.loss, task.offsets is None
    design = plan, outputs, cells.shape, constraint and constraint.design
    with traced_before(fresh, design if shared else None) as model:
        _fit(model, batches, **problem.watchers)
        result = trained(model)
        for _ in range(plan.extra_rounds):
            if model.stop_training or is_settled(model, result.unseen):
                break
            _carry_on(model, batches, plan.steps, problem.watchers["verbose"])
            result = trained(model)
    return result


def _steered_model(
    problem: Problem,
    task: Task,
    given: keras.Model | None,
    cells: Cells,
    constraint: Constraint | None,
) -> tuple[PenalizedModel, keras.Model, Any]:
    """The compiled model, the network that will predict, and the rows as the model takes them."""
    plan, table, offset = problem.plan, problem.inputs, task.offsets is not None
    if problem.members > 1 and len(table) <= _MOST_ROWS_FILLED:
        table = np.pad(table, [(0, 0), (0, -table.shape[1] % _ROUND_COLUMNS)])
    inputs: Any = (table, np.float32(task.offsets)) if offset else table
    with building(problem.seed):
        if problem.members > 1:
            shape = problem.members, plan.units, task.outputs
            network = Members(table, shape, task.activation, plan.decay, offset)
        else:
            network = assembly.network_for(problem, given, task.outputs, task.activation)
        taught = network
        if given is None and not problem.encoded and constraint is not None:
            taught = WithSideTasks(network, cells.shape[1], task.loss)
            inputs = inputs, np.float32(task.targets.reshape(len(table), -1)), cells.memberships
        model = _compiled(problem, taught, None, task.loss, constraint, 1.0, cells.shape)
        if problem.members > 1:
            row = (None, table.shape[1])
            model.build((row, (None,)) if offset else row)
    return model, network, inputs


def _population(problem: Problem, task: Task, cells: Cells, inputs: Any) -> Population:
    rows, ones = problem.rows, np.ones(len(problem.rows))
    return Population(
        inputs,
        task.targets.reshape(len(rows), -1),
        cells.numbers,
        cells.shape,
        rows.kinds * (problem.members + 1) + problem.folds,
        problem.folds,
        ones if rows.survey_weights is None else rows.survey_weights,
        ones if rows.loss_weights is None else rows.loss_weights,
    )


def penalized(
    problem: Problem, task: Task, given: keras.Model | None, exact: bool, *settings: Any
) -> Trained:
    """A predictor under the paper's critic, or the `exact` distance. See `train_at_weight`."""
    with building(problem.seed):
        network = assembly.network_for(problem, given, task.outputs, task.activation)
    divergence = ExactWasserstein() if exact else Wasserstein()
    train_at_weight(problem, task, network, None, divergence, *settings)
    return Trained(assembly.predictor_of(network, problem, given))


def train_at_weight(
    problem: Problem,
    task: Task,
    network: keras.Model,
    head: keras.Model | None,
    divergence: Divergence | None,
    penalty_weight: float,
    criterion: str = "demographic_parity",
    favourable: int | None = None,
) -> None:
    """Algorithm 1 or 2 at a fixed λ, on `network`, or on `head` behind it."""
    plan, rows = problem.plan, problem.rows
    groups: Any = np.arange(len(rows)) % 2
    if divergence is not None and rows.groups is not None:
        if rows.groups.joint is None:
            raise ValueError("intersect=False needs a limit, and not a fixed penalty_weight.")
        groups = np.where(rows.groups.joint.known, rows.groups.joint.codes, np.nan)
    strata = int(rows.targets.max()) + 1 if criterion == "equalized_odds" else 1
    count = max(len(np.unique(groups[~np.isnan(groups)])), 2)
    if divergence is not None and (pairs := strata * count * (count - 1) // 2) > _MOST_CRITICS:
        raise ValueError(
            f"A fixed penalty_weight compares every two groups: {pairs:,} pairs here, where the "
            f"limit is {_MOST_CRITICS}. Merge some groups, or use max_gap."
        )
    with building(problem.seed + 1):
        shape = strata, count
        model = _compiled(problem, network, head, task.loss, divergence, penalty_weight, shape)
    batches = group_batches(
        problem.inputs,
        task.targets,
        groups,
        criterion=criterion,
        pos_label=favourable,
        # A critic needs many rows of both groups in every batch.
        batch_size=plan.rows_of_a_cell(strata * count, 1 / (2 * strata)),
        shared_draw=True,
        shared_rows=plan.batch_size,
        critic_steps=_CRITIC_STEPS if model.critic_variables else 0,
        steps=plan.steps,
        sample_weight=rows.survey_weights,
        loss_weight=rows.loss_weights,
        missing_group="exclude",
        seed=problem.seed,
    )
    _fit(model, batches, **problem.watchers)


def _compiled(
    problem: Problem,
    network: keras.Model,
    head: keras.Model | None,
    loss: str,
    opponent: Divergence | Constraint | None,
    weight: float,
    shape: tuple[int, int],
) -> PenalizedModel:
    strata, groups = shape[0], max(shape[1], 2)
    # TensorFlow keeps 30 kB for good for each new name of a variable, and Keras would number them.
    options: dict[str, Any] = {"num_groups": groups, "name": "fit"}
    model = (
        DemographicParityModel(network, opponent, weight, **options)
        if strata == 1 and head is None
        else EqualizedOddsModel(network, head, opponent, weight, num_classes=strata, **options)
    )
    rate = rising_then_falling(problem.plan.learning_rate, problem.plan.steps)
    momentum = _MOMENTUM if isinstance(opponent, Constraint) else 0.9
    model.compile(
        keras.optimizers.Adam(rate, momentum, name="adam"),
        loss,
        critic_optimizer=keras.optimizers.Adam(1e-3, beta_1=0.5, name="critics_adam"),
        steps_per_execution=200 if problem.inputs.ndim == 2 else 1,
        # On so short a fit, TensorFlow's XLA would take longer to compile than it saves.
        jit_compile="auto",
    )
    return model


def _fit(model: PenalizedModel, batches: Any, **options: Any) -> None:
    if not np.isfinite(model.fit(batches, **options).history["loss"]).all():
        raise FloatingPointError("Training diverged. Try a smaller learning_rate.")


def _carry_on(model: PenalizedModel, batches: Any, steps: int, verbose: int) -> None:
    """Run the end of the schedule again, from the weights and multipliers that were reached."""
    at_a_time = model.steps_per_execution
    repeated = max(round(_SHARE_REPEATED * steps / at_a_time), 1) * at_a_time
    model.optimizer.iterations.assign(steps - repeated)
    model.divergences[0].rewind(steps - repeated)
    _fit(model, batches, steps_per_epoch=repeated, verbose=verbose)
