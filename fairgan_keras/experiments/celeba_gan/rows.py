"""The table's rows, and how each departs from what the lecture's authors ran."""

from dataclasses import replace

from fairgan_keras.experiments.celeba_gan.splits import LECTURE_SPLIT, SPLITS
from fairgan_keras.generation import recipes
from fairgan_keras.generation.recipes import PAPER, PLAIN, PROJECTED, Recipe

PRESETS = ("cpu", "paper")
NAMES = {
    "unfair_projected": "Non-fair (λ = 0), frozen features",
    "fair_projected": "Fair (λ = 0.9), frozen features",
    "ours": "Ours",
    "unfair": "Non-fair (λ = 0)",
    "fair": "Fair (λ = 0.9)",
    "ours_plain": "Ours, plain networks",
    "reference_only": "Reference alone (λ = 1)",
    "importance_weighted": "Importance weighting",
    "fair_lambda_0.5": "Fair (λ = 0.5)",
}
USUAL = list(NAMES)[:5]


def rows_of(preset: str) -> dict[str, Recipe]:
    groups, _, each, _ = SPLITS[LECTURE_SPLIT]
    base, reference_images = PAPER if preset == "paper" else PLAIN, len(groups) * each
    rows = {
        "unfair": recipes.unfair(base),
        "fair": base,
        "ours": recipes.ours(base, reference_images),
        "reference_only": recipes.reference_only(base),
        "importance_weighted": recipes.importance_weighted(base),
        "fair_lambda_0.5": replace(base, reference_weight=0.5),
    }
    if preset == "cpu":
        rows["unfair_projected"], rows["fair_projected"] = recipes.unfair(PROJECTED), PROJECTED
        rows["ours_plain"] = rows["ours"]
        rows["ours"] = recipes.ours(PROJECTED, reference_images)
    return rows


def departures(recipe: Recipe) -> str:
    """From the authors' networks and settings, beyond the differences that all rows share."""

    def differs(*names: str) -> bool:
        return any(getattr(recipe, name) != getattr(PAPER, name) for name in names)

    power = "a balancing power" if recipe.ratio_power is None else recipe.ratio_power
    found = {
        f"{'residual' if recipe.networks == 'residual' else 'small'} networks of width "
        f"{recipe.width}": differs("networks", "width"),
        "D on frozen ResNet features of nudged images": recipe.projected,
        f"{recipe.steps:,} steps": differs("steps"),
        "other rates and batches": differs("generator_rate", "discriminator_steps"),
        f"draws weighted by the density ratio to {power}": recipe.ratio_power != 0,
        "D sees both sets": recipe.pooled,
        "augmentation": recipe.augment_reference,
        "LeCam": recipe.lecam_weight,
        "bfloat16": recipe.precision != "float32",
    }
    return "; ".join(name for name, present in found.items() if present)
