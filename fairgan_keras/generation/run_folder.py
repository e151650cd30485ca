"""What a GAN run keeps on disk. docs/generation.md describes the format."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fairgan_keras.generation.recipes import Recipe
from fairgan_keras.storage import write_text

FORMAT = 2


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.keras"

    @property
    def generator(self) -> Path:
        return self.path / "generator.npz"

    @property
    def draw_weights(self) -> Path:
        return self.path / "draw_weights.npy"

    @property
    def ratios_of_format_1(self) -> Path:
        return self.path / "density_ratios.npy"

    @property
    def started(self) -> bool:
        return self._record.exists()

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.read()["recipe"])

    @property
    def step(self) -> int:
        """The last step of which there is a grid."""
        grids = self.grid(0).parent.glob("step-[0-9]*.png")
        return max((int(grid.stem[5:]) for grid in grids if grid.stem[5:].isdecimal()), default=0)

    def grid(self, step: int) -> Path:
        return self.path / "grids" / f"step-{step:07}.png"

    def read(self) -> dict[str, Any]:
        if not self.started:
            raise FileNotFoundError(f"{self.path} is not a run of `gan train`: it has no run.json.")
        try:
            record = json.loads(self._record.read_bytes())
            newer = record["format"] > FORMAT
            if record["format"] == 1:
                # The length of a training that only made density_ratios.npy.
                del record["recipe"]["ratio_steps"]
            if not newer:
                Recipe(**record["recipe"])
        except ValueError, KeyError, TypeError:
            raise ValueError(f"{self._record} is damaged.") from None
        if newer:
            raise ValueError(f"{self.path} was made by a newer fairgan_keras. Upgrade to open it.")
        return record

    def claim(self, recipe: Recipe, data_hash: str, **notes: Any) -> None:
        """Record a new run, or check that the one here differs in its length at most."""
        if self.started:
            stored, wanted = self.read(), {**asdict(recipe), "images": data_hash}
            had = {**asdict(self.recipe), "images": stored["data_hash"], "steps": recipe.steps}
            if changed := [name for name in wanted if wanted[name] != had.get(name)]:
                raise ValueError(
                    f"{self.path} holds a run with other {', '.join(changed)}. "
                    "Repeat the command that started it, or choose another --out."
                )
        record = {"format": FORMAT, "recipe": asdict(recipe), "data_hash": data_hash, **notes}
        write_text(self._record, json.dumps(record, indent=2) + "\n")

    @property
    def _record(self) -> Path:
        return self.path / "run.json"
