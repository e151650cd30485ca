"""The three-way hinge battle of "A fair generative model using total variation distance"."""

from functools import partial
from typing import Any, Self

import keras
from keras import ops, tree
from keras.saving import deserialize_keras_object, serialize_keras_object

from fairgan_keras.training import backend
from fairgan_keras.training.augmentation import augment, nudge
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
        discriminator: D, from an image to a logit, or to several whose losses are averaged.
        reference_discriminator: D_ref. By default a new network of D's design.
        reference_weight: λ. Zero gives the non-fair hinge GAN, and one a GAN on the reference
            alone. A discriminator whose weight is zero is not run.
        features: A frozen network through which D and D_ref see every image, as in Projected
            GAN (Sauer et al., 2021). Its pass is costly, so one batch of generated images then
            serves all three lines.
        nudge_images: Move each image by up to two pixels before `features` sees it, so that G
            learns no checkerboard from its strides.
        average_decay: How slowly the average follows G. It follows faster at first.
        lecam_weight: The weight of Tseng et al.'s LeCam term in D_ref's loss.
        augment_reference: Show D_ref augmented images only. With `features`, D sees them too.

    Example:
        >>> gan = FairGAN(small_generator(side=32), small_discriminator(side=32))
        >>> gan.compile(keras.optimizers.Adam(1e-3, beta_1=0.0))
        >>> gan.fit(gan_batches(biased, reference, steps=16_000))
        >>> images = gan(np.random.normal(size=(64, 128)))
    """

    def __init__(
        self,
        generator: keras.Model,
        discriminator: keras.Model,
        reference_discriminator: keras.Model | None = None,
        reference_weight: float = 0.9,
        *,
        features: keras.Model | None = None,
        nudge_images: bool = False,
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
        self.features, self.nudge_images = features, nudge_images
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
        weight, jitter = self.reference_weight, ops.unstack(data["jitter"], axis=1)
        *for_discriminators, for_generator = ops.unstack(data["noise"], axis=1)

        # X̃ = G(z): new ones for each update, or with frozen features the same for all.
        fakes = [] if self.features else [self._generate(noise) for noise in for_discriminators]
        fake, through_generator = backend.forward_now(
            self,
            lambda: self._seen(self._generate(for_generator), jitter[2]),
            self.generator.trainable_variables,
        )
        fakes = fakes or [fake] * len(for_discriminators)

        # Line 1: D maximises the hinge objective on the biased data.
        if weight < 1:
            for real, each in zip(ops.unstack(data["biased"], axis=1), fakes, strict=True):
                self._train_discriminator(self._seen(_pixels(real), jitter[1]), each)

        # Line 2: D_ref maximises the same on the reference.
        if weight > 0:
            size = data["reference"].shape[1]
            real = self._seen(_pixels(data["reference"]), jitter[0])
            self._train_reference_discriminator(
                self._seen_by_reference(real, jitter[0]),
                self._seen_by_reference(_first(size, fakes[0]), jitter[1]),
            )

        # Line 3: G minimises the (1 − λ, λ) mix. The terms in X and X_ref do not depend on G.
        def generator_loss(fake: Any) -> Any:
            loss = 0.0
            if weight < 1:
                loss -= (1 - weight) * ops.mean(self.discriminator(_rows(fake), training=False))
            if weight > 0:
                seen = _rows(self._seen_by_reference(fake, jitter[2]))
                loss -= weight * ops.mean(self.reference_discriminator(seen, training=False))
            return _this_devices_part(loss)

        self._apply("generator", *through_generator(generator_loss), self.generator, self.optimizer)
        self._update_average()
        return {tracker.name: tracker.result() for tracker in self.trackers.values()}

    def _train_discriminator(self, real: Any, fake: Any) -> None:
        def loss() -> Any:
            return hinge_loss(*_logits(self.discriminator, real, fake))

        self._descend("discriminator", loss, self.discriminator, self.discriminator_optimizer)

    def _train_reference_discriminator(self, real: Any, fake: Any) -> None:
        def loss() -> Any:
            logits = _logits(self.reference_discriminator, real, fake)
            return hinge_loss(*logits) + (self._lecam(*logits) if self.lecam_weight else 0.0)

        self._descend("reference", loss, self.reference_discriminator, self.reference_optimizer)

    def _lecam(self, on_real: Any, on_fake: Any) -> Any:
        """Pull each kind's logits towards the other's running mean, to curb overfitting."""
        means = ops.stop_gradient(ops.stack([ops.mean(on_real), ops.mean(on_fake)]))
        self.anchors.assign(_ANCHOR_DECAY * self.anchors + (1 - _ANCHOR_DECAY) * means)
        real_anchor, fake_anchor = ops.unstack(self.anchors.value)
        excess = ops.relu(on_real - fake_anchor) ** 2 + ops.relu(real_anchor - on_fake) ** 2
        started = ops.cast(self.optimizer.iterations.value >= _LECAM_FIRST_STEP, "float32")
        return started * self.lecam_weight * ops.mean(excess)

    def _descend(self, name: str, loss: Any, network: keras.Model, optimizer: Any) -> None:
        def objective() -> tuple[Any, Any]:
            value = _this_devices_part(loss())
            return value, value

        gradients, value = backend.gradients(self, objective, network.trainable_variables)
        self._apply(name, gradients, value, network, optimizer)

    def _apply(
        self, name: str, gradients: list[Any], loss: Any, network: keras.Model, optimizer: Any
    ) -> None:
        optimizer.apply(gradients, network.trainable_variables)
        self.trackers[name].update_state(loss * backend.replicas())

    def _update_average(self) -> None:
        steps = ops.cast(self.optimizer.iterations.value, "float32")
        decay = ops.minimum(self.average_decay, (steps - 1) / (steps + 9))
        for average, now in zip(
            self.averaged_generator.weights, self.generator.weights, strict=True
        ):
            average.assign(decay * average.value + (1 - decay) * now.value)

    def _generate(self, noise: Any) -> Any:
        fake = ops.cast(self.generator(_rows(noise), training=True), "float32")
        return _sliced(fake, like=noise)

    def _seen(self, images: Any, jitter: Any) -> Any:
        """What both discriminators are given of the images."""
        if not self.features:
            return images
        if self.augment_reference or self.nudge_images:
            images = _varied(augment if self.augment_reference else nudge, images, jitter)
        return _sliced(self.features(_rows(images)), like=images)

    def _seen_by_reference(self, seen: Any, jitter: Any) -> Any:
        on_its_own = self.augment_reference and not self.features
        return _varied(augment, seen, jitter) if on_its_own else seen

    def call(self, noise: Any) -> Any:
        return self.averaged_generator(noise, training=False)

    def build(self, noise_shape: Any) -> None:
        noise = keras.KerasTensor((None, noise_shape[-1]))
        images = self.generator(noise)
        self.averaged_generator(noise)
        seen = self.features(images) if self.features else images
        self.discriminator(seen)
        self.reference_discriminator(seen)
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
            draw = partial(x.draw, share=backend.share_of_batch())
            x = backend.host_stream(draw, x.steps, self.optimizer)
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
        networks = ("generator", "discriminator", "reference_discriminator", "features")
        numbers = ("reference_weight", "average_decay", "lecam_weight")
        others = ("nudge_images", "augment_reference", "name")
        return {
            **{name: serialize_keras_object(getattr(self, name)) for name in networks},
            **{name: getattr(self, name) for name in (*numbers, *others)},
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


def _logits(discriminator: keras.Model, real: Any, fake: Any) -> list[Any]:
    """D(X) and D(X̃), in one pass."""
    both = tree.map_structure(lambda *pair: ops.concatenate(pair), _rows(real), _rows(fake))
    return ops.split(ops.cast(discriminator(both, training=True), "float32"), 2)


def _varied(change: Any, images: Any, jitter: Any) -> Any:
    return _sliced(change(_rows(images), _rows(_first(images.shape[1], jitter))), like=images)


def _this_devices_part(loss: Any) -> Any:
    # The optimiser adds up the devices' gradients.
    return loss / backend.replicas()


def _rows(slices: Any) -> Any:
    return tree.map_structure(lambda x: ops.reshape(x, (-1, *x.shape[2:])), slices)


def _sliced(rows: Any, like: Any) -> Any:
    return tree.map_structure(lambda x: ops.reshape(x, (-1, like.shape[1], *x.shape[1:])), rows)


def _first(count: int, slices: Any) -> Any:
    return tree.map_structure(lambda x: x[:, :count], slices)


def _pixels(stored: Any) -> Any:
    return ops.cast(stored, "float32") / 127.5 - 1
