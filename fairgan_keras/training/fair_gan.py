"""The three-way hinge battle of "A fair generative model using total variation distance"."""

from typing import Any, Self

import keras
from keras import ops
from keras.saving import deserialize_keras_object, serialize_keras_object

from fairgan_keras.training import backend
from fairgan_keras.training.augmentation import augment
from fairgan_keras.training.building import fresh_copy
from fairgan_keras.training.gan_draws import GanBatches

_LECAM_FIRST_STEP = 1000
_ANCHOR_DECAY = 0.9


def hinge_loss(on_real: Any, on_fake: Any) -> Any:
    """Minus what a discriminator maximises: E[min(0, −1 + D(X))] + E[min(0, −1 − D(X̃))]."""
    return ops.mean(ops.relu(1 - on_real)) + ops.mean(ops.relu(1 + on_fake))


@keras.saving.register_keras_serializable("fairgan_keras")
class FairGAN(keras.Model):
    """Minimise (1 − λ)·TV(P_real, P_G) + λ·TV(P_ref, P_G) over the generator G.

    Train it with `fit(gan_batches(biased, reference, steps=...))`. Calling it, or `predict`, on
    noise gives images between −1 and 1 from the average of G's weights.

    Args:
        generator: G, from a vector of noise to an image between −1 and 1.
        discriminator: D, from an image to one number.
        reference_discriminator: D_ref. By default a new network of D's design.
        reference_weight: λ. Zero gives the non-fair hinge GAN, and one a GAN on the reference
            alone. A discriminator whose weight is zero is not run.
        average_decay: How slowly the average follows G. It follows faster at first.
        lecam_weight: The weight of Tseng et al.'s LeCam term in D_ref's loss.
        augment_reference: Show D_ref augmented images only.
    """

    def __init__(
        self,
        generator: keras.Model,
        discriminator: keras.Model,
        reference_discriminator: keras.Model | None = None,
        reference_weight: float = 0.9,
        *,
        average_decay: float = 0.999,
        lecam_weight: float = 0.0,
        augment_reference: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if self.dtype_policy.compute_dtype == "float16":
            raise ValueError("float16 would lose the gradients. Use mixed_bfloat16.")
        if not (0 <= reference_weight <= 1 and 0 <= average_decay < 1):
            raise ValueError(
                "reference_weight must lie from 0 to 1, and average_decay from 0 to below 1; "
                f"got {reference_weight} and {average_decay}."
            )
        self.generator = generator
        self.discriminator = discriminator
        self.reference_discriminator = reference_discriminator or fresh_copy(discriminator)
        self.averaged_generator = fresh_copy(generator)
        self.reference_weight, self.average_decay = reference_weight, average_decay
        self.lecam_weight, self.augment_reference = lecam_weight, augment_reference
        # Running means of D_ref on real and on generated images, for the LeCam term.
        self.anchors = self.add_weight(
            (2,), "zeros", trainable=False, autocast=False, aggregation="mean", name="anchors"
        )
        self.trackers = {
            name: keras.metrics.Mean(name=f"{name}_loss")
            for name in ("discriminator", "reference", "generator")
        }
        self.discriminator_optimizer: Any = None
        self.reference_optimizer: Any = None
        if getattr(generator, "inputs", None):
            self.build(generator.input_shape)

    @backend.train_step
    def train_step(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict) or "noise" not in data:
            raise ValueError("Train this model with `model.fit(gan_batches(biased, reference))`.")
        if not self.built:
            self.build((None, data["noise"].shape[-1]))
        weight = self.reference_weight
        *for_discriminators, for_generator = ops.unstack(data["noise"], axis=1)
        fakes = [self._generate(noise) for noise in for_discriminators]

        # Line 1: D maximises the hinge objective on the biased data.
        if weight < 1:
            for real, fake in zip(ops.unstack(data["biased"], axis=1), fakes, strict=True):
                self._train_discriminator(_pixels(real), fake)

        # Line 2: D_ref maximises the same on the reference.
        if weight > 0:
            self._train_reference_discriminator(
                _pixels(data["reference"]), fakes[0], data["jitter"]
            )

        # Line 3: G minimises the (1 − λ, λ) mix. The terms in X and X_ref do not depend on G.
        def generator_loss() -> Any:
            fake, loss = self._generate(for_generator), 0.0
            if weight < 1:
                loss -= (1 - weight) * ops.mean(self.discriminator(_rows(fake), training=False))
            if weight > 0:
                shown = self._shown(_rows(fake), _rows(data["jitter"][:, 2]))
                loss -= weight * ops.mean(self.reference_discriminator(shown, training=False))
            return loss

        self._descend("generator", generator_loss, self.generator, self.optimizer)
        self._update_average()
        return {tracker.name: tracker.result() for tracker in self.trackers.values()}

    def _train_discriminator(self, real: Any, fake: Any) -> None:
        def loss() -> Any:
            return hinge_loss(*_verdicts(self.discriminator, _rows(real), _rows(fake)))

        self._descend("discriminator", loss, self.discriminator, self.discriminator_optimizer)

    def _train_reference_discriminator(self, real: Any, fake: Any, jitter: Any) -> None:
        size = real.shape[1]
        real = self._shown(_rows(real), _rows(jitter[:, 0, :size]))
        fake = self._shown(_rows(fake[:, :size]), _rows(jitter[:, 1, :size]))

        def loss() -> Any:
            verdicts = _verdicts(self.reference_discriminator, real, fake)
            return hinge_loss(*verdicts) + (self._lecam(*verdicts) if self.lecam_weight else 0.0)

        self._descend("reference", loss, self.reference_discriminator, self.reference_optimizer)

    def _lecam(self, on_real: Any, on_fake: Any) -> Any:
        """Pull each kind's verdicts towards the other's running mean, to curb overfitting."""
        means = ops.stop_gradient(ops.stack([ops.mean(on_real), ops.mean(on_fake)]))
        self.anchors.assign(_ANCHOR_DECAY * self.anchors + (1 - _ANCHOR_DECAY) * means)
        real_anchor, fake_anchor = ops.unstack(self.anchors.value)
        excess = ops.relu(on_real - fake_anchor) ** 2 + ops.relu(real_anchor - on_fake) ** 2
        started = ops.cast(self.optimizer.iterations.value >= _LECAM_FIRST_STEP, "float32")
        return started * self.lecam_weight * ops.mean(excess)

    def _descend(self, name: str, loss: Any, network: keras.Model, optimizer: Any) -> None:
        def objective() -> tuple[Any, Any]:
            value = loss()
            # The optimiser adds up the devices' gradients.
            return value / backend.replicas(), value

        gradients, value = backend.gradients(self, objective, network.trainable_variables)
        optimizer.apply(gradients, network.trainable_variables)
        self.trackers[name].update_state(value)

    def _update_average(self) -> None:
        steps = ops.cast(self.optimizer.iterations.value, "float32")
        decay = ops.minimum(self.average_decay, (steps - 1) / (steps + 9))
        for average, now in zip(
            self.averaged_generator.weights, self.generator.weights, strict=True
        ):
            average.assign(decay * average.value + (1 - decay) * now.value)

    def _generate(self, noise: Any) -> Any:
        """G(z) for noise in slices, and in the same slices."""
        fake = ops.cast(self.generator(_rows(noise), training=True), "float32")
        return ops.reshape(fake, (-1, noise.shape[1], *fake.shape[1:]))

    def _shown(self, images: Any, jitter: Any) -> Any:
        return augment(images, jitter) if self.augment_reference else images

    def call(self, noise: Any) -> Any:
        return self.averaged_generator(noise, training=False)

    def build(self, noise_shape: Any) -> None:
        noise = keras.KerasTensor((None, noise_shape[-1]))
        images = self.generator(noise)
        self.averaged_generator(noise)
        self.discriminator(images)
        self.reference_discriminator(images)
        self._build_optimizers()

    def compile(
        self, optimizer: Any = "adam", *, discriminator_optimizer: Any = None, **kwargs: Any
    ) -> None:
        """`optimizer` is G's. D and D_ref get copies of `discriminator_optimizer`, or of it."""
        super().compile(optimizer=optimizer, **kwargs)
        design = keras.optimizers.get(discriminator_optimizer or self.optimizer)
        self.discriminator_optimizer = fresh_copy(design)
        self.reference_optimizer = fresh_copy(design)
        if self.built:
            self._build_optimizers()

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As Keras' `fit`, on `gan_batches(...)`, whose draws need no shuffling."""
        if isinstance(x, GanBatches) and self.compiled:
            x = backend.host_stream(x.draw, x.steps, self.optimizer)
        return super().fit(x, *args, **{"shuffle": False, **kwargs})

    def _build_optimizers(self) -> None:
        if self.discriminator_optimizer is None:
            return
        for optimizer, network in (
            (self.optimizer, self.generator),
            (self.discriminator_optimizer, self.discriminator),
            (self.reference_optimizer, self.reference_discriminator),
        ):
            if not optimizer.built:
                optimizer.build(network.trainable_variables)

    @property
    def non_trainable_variables(self) -> list[keras.Variable]:
        # JAX carries one optimiser from step to step. The other two travel with this list.
        others = filter(None, (self.discriminator_optimizer, self.reference_optimizer))
        return super().non_trainable_variables + [v for each in others for v in each.variables]

    def get_config(self) -> dict[str, Any]:
        networks = ("generator", "discriminator", "reference_discriminator")
        numbers = ("reference_weight", "average_decay", "lecam_weight", "augment_reference", "name")
        return {
            **{name: serialize_keras_object(getattr(self, name)) for name in networks},
            **{name: getattr(self, name) for name in numbers},
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**deserialize_keras_object(config))

    def get_compile_config(self) -> dict[str, Any]:
        design = serialize_keras_object(self.discriminator_optimizer)
        config = super().get_compile_config()
        return config and {**config, "discriminator_optimizer": design}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**deserialize_keras_object(config))


def _verdicts(discriminator: keras.Model, real: Any, fake: Any) -> list[Any]:
    """D(X) and D(X̃), in one pass."""
    both = discriminator(ops.concatenate([real, fake]), training=True)
    return ops.split(ops.cast(both, "float32"), 2)


def _rows(slices: Any) -> Any:
    return ops.reshape(slices, (-1, *slices.shape[2:]))


def _pixels(stored: Any) -> Any:
    return ops.cast(stored, "float32") / 127.5 - 1
