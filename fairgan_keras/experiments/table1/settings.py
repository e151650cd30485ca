"""What Table 1's networks are trained with, as printed and with shortcuts."""

from dataclasses import dataclass, replace

from fairgan_keras.runtime import fastest_precision


@dataclass(frozen=True)
class Settings:
    """What all methods share. docs/reproduction.md says where each value comes from."""

    # The paper's.
    learning_rate: float = 1e-4
    critic_steps: int = 10
    # Left open by the paper.
    batch_size: int = 32
    steps: int = 4000
    scaling: str = "standard"
    transform_end: str = "dense2"
    # Shortcuts, all off in the printed algorithm.
    frozen_to: str = ""
    pretraining_steps: int = 0
    # After `steps`, the frozen layers learn too for so many more.
    thawed_steps: int = 0
    falling_rate: bool = False
    shared_draw: bool = False
    precision: str = "float32"

    @property
    def shortcuts(self) -> str:
        taken = {
            f"pretrained and frozen to {self.frozen_to}": self.frozen_to,
            f"then thawed for {self.thawed_steps} steps on a shared draw": self.thawed_steps,
            "falling rate": self.falling_rate,
            "shared draw": self.shared_draw,
            f"n_w = {self.critic_steps}": self.critic_steps != Settings.critic_steps,
            "bfloat16": self.precision != "float32",
        }
        return "; ".join(name for name, setting in taken.items() if setting)

    @property
    def once_thawed(self) -> Settings:
        """A row now costs a thousand times as much, so a step draws few, and only once."""
        return replace(
            self,
            batch_size=max(self.batch_size // 4, 1),
            steps=self.thawed_steps,
            frozen_to="",
            thawed_steps=0,
            shared_draw=True,
        )


def settings_for(dataset: str, as_printed: bool = False, end_to_end: bool = False) -> Settings:
    if dataset != "celeba":
        return Settings()
    printed = Settings(steps=1500, transform_end="dense1")
    if as_printed:
        return printed
    return replace(
        printed,
        batch_size=64,
        steps=1500,
        frozen_to="Flat0",
        pretraining_steps=900,
        thawed_steps=600 if end_to_end else 0,
        falling_rate=True,
        precision=fastest_precision(),
    )
