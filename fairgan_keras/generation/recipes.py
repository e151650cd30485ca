"""Everything that decides a GAN run, and the named choices of it."""

from dataclasses import dataclass, replace

# Under this many images, D_ref would learn the reference by heart within a default run.
_SMALL_REFERENCE = 2500


@dataclass(frozen=True)
class Recipe:
    """The defaults are the lecture's method on small plain networks."""

    # "small", "residual", or "projected", whose discriminators also see a frozen ResNet's features.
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
    # Biased images are drawn in proportion to this power of the learnt density ratio. With None,
    # the power is the one that balances the groups.
    ratio_power: float | None = 0.0
    # The ratio is learnt from a frozen ResNet's features, or else from the pixels.
    pretrained_ratio: bool = False
    lecam_weight: float = 0.0
    augment_reference: bool = False

    @property
    def projected(self) -> bool:
        return self.networks == "projected"

    @property
    def needs_resnet(self) -> bool:
        return self.projected or self.pretrained_ratio

    @property
    def expected_seconds(self) -> float:
        """A rough time on one processor core, in float32."""
        if self.projected:
            return self.steps * 0.4 * (self.side / 64) ** 1.5 * self.batch_size / 16
        discriminators = (self.reference_weight < 1) + (self.reference_weight > 0)
        size = (self.side / 64) ** 0.7 * (self.width / 16) ** 1.6 * self.batch_size / 16
        step = (0.04 + 0.06 * discriminators) * size * (40 if self.networks == "residual" else 1)
        return self.steps * step


PLAIN = Recipe()
PROJECTED = Recipe(networks="projected", width=48, steps=12_000, reference_batch_size=8)
# The settings of the lecture's authors.
PAPER = Recipe(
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
)
PROJECTED_ON_GPU = replace(PROJECTED, steps=60_000, batch_size=32, reference_batch_size=16)
# A tenth of the authors' steps, on networks of half their width.
PLAIN_ON_GPU = replace(
    PAPER,
    width=32,
    steps=30_000,
    batch_size=32,
    reference_batch_size=32,
    generator_rate=2e-4,
    discriminator_rate=4e-4,
    average_decay=0.999,
)


def for_users(gpu: bool, projected: bool) -> Recipe:
    """What `gan train` starts from."""
    if projected:
        return PROJECTED_ON_GPU if gpu else PROJECTED
    return PLAIN_ON_GPU if gpu else PLAIN


def unfair(base: Recipe) -> Recipe:
    return replace(base, reference_weight=0.0)


def reference_only(base: Recipe) -> Recipe:
    return replace(base, reference_weight=1.0)


def importance_weighted(base: Recipe) -> Recipe:
    """Choi et al. (2020), with the power that the lecture's authors chose for this reference."""
    return replace(base, reference_weight=0.0, pooled=True, ratio_power=1.5, pretrained_ratio=True)


def ours(base: Recipe, reference_images: int) -> Recipe:
    """Both discriminators pull towards balance, so neither has to outweigh the other."""
    # Guards against memorising slow learning, so they are only for a small reference.
    guarded = reference_images < _SMALL_REFERENCE
    return replace(
        base,
        reference_weight=0.5,
        pooled=True,
        ratio_power=None,
        pretrained_ratio=True,
        lecam_weight=0.05 if guarded else 0.0,
        augment_reference=guarded,
    )
