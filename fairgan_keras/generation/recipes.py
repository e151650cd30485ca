"""Everything that decides a GAN run, and the named choices of it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    """The defaults are the lecture's method at the `cpu` preset's size."""

    networks: str = "small"
    side: int = 64
    width: int = 16
    steps: int = 16_000
    batch_size: int = 16
    reference_batch_size: int = 16
    discriminator_steps: int = 1
    generator_rate: float = 1e-3
    discriminator_rate: float = 2e-3
    beta_2: float = 0.99
    average_decay: float = 0.999
    precision: str = "float32"
    seed: int = 0
    # λ.
    reference_weight: float = 0.9
    # D sees the reference too.
    pooled: bool = False
    # Biased images are drawn in proportion to this power of the learnt density ratio.
    ratio_power: float = 0.0
    ratio_steps: int = 800
    lecam_weight: float = 0.0
    augment_reference: bool = False

    @property
    def core_seconds(self) -> float:
        """A rough time on one processor core."""
        discriminators = (self.reference_weight < 1) + (self.reference_weight > 0)
        size = (self.side / 64) ** 0.7 * (self.width / 16) ** 1.6 * self.batch_size / 16
        step = (0.04 + 0.06 * discriminators) * size * (40 if self.networks == "residual" else 1)
        return self.steps * step + 0.25 * self.ratio_steps * (self.ratio_power > 0)


PRESETS = {
    "cpu": Recipe(),
    "paper": Recipe(
        networks="residual",
        width=64,
        steps=316_000,
        reference_batch_size=8,
        discriminator_steps=2,
        generator_rate=5e-5,
        discriminator_rate=2e-4,
        beta_2=0.999,
        average_decay=0.9999,
        precision="mixed_bfloat16",
    ),
}
# A user's default on a GPU: a tenth of the authors' steps, on networks of half their width.
PRESETS["gpu"] = replace(
    PRESETS["paper"],
    width=32,
    steps=30_000,
    batch_size=32,
    reference_batch_size=32,
    generator_rate=2e-4,
    discriminator_rate=4e-4,
    average_decay=0.999,
)


def unfair(base: Recipe) -> Recipe:
    return replace(base, reference_weight=0.0)


def reference_only(base: Recipe) -> Recipe:
    return replace(base, reference_weight=1.0)


def importance_weighted(base: Recipe) -> Recipe:
    """Choi et al. (2020), with the power that the lecture's authors chose for this reference."""
    return replace(base, reference_weight=0.0, pooled=True, ratio_power=1.5)


def ours(base: Recipe, reference_images: int) -> Recipe:
    """Both discriminators pull towards balance, so neither has to outweigh the other."""
    passes_over_reference = base.steps * base.reference_batch_size / reference_images
    # Guards against memorising slow learning, so they are only for a reference seen often.
    guarded = passes_over_reference > 100
    return replace(
        base,
        reference_weight=0.5,
        pooled=True,
        ratio_power=1.5,
        lecam_weight=0.05 if guarded else 0.0,
        augment_reference=guarded,
    )
