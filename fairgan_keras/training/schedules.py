"""The learning rate of the fits whose optimiser the paper does not fix."""

import keras

_WARM_UP_STEPS = 50


def rising_then_falling(peak: float, steps: int) -> keras.optimizers.schedules.CosineDecay:
    """A short linear rise to `peak`, then a cosine that reaches zero at the last step."""
    return keras.optimizers.schedules.CosineDecay(
        0.0, max(steps - _WARM_UP_STEPS, 1), warmup_target=peak, warmup_steps=_WARM_UP_STEPS
    )
