"""`fairgan-keras gan train`, `sample` and `evaluate`. `gan_runs` does their work."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

from fairgan_keras.cli import outputs
from fairgan_keras.cli.options import SEED, Overwrite
from fairgan_keras.command_line import Argument, Menu, Option, number
from fairgan_keras.runtime import is_first_process

Run = Annotated[Path, Argument("RUN")]
Moved = Annotated[Path | None, Option("if the folder has moved", "DIR")]


def train(
    images: Annotated[Path, Argument("IMAGES", "the large, biased folder")],
    reference: Annotated[Path, Option("a small, balanced folder", "IMAGES")],
    out: Annotated[Path, Option(metavar="RUN")],
    steps: Annotated[
        int | None, Option("default: 12,000 or 16,000 on a CPU", "N", type=number(1, 10**8, int))
    ] = None,
    size: Annotated[
        Literal[16, 32, 64, 128, 256] | None, Option("default: the images' own, up to 64")
    ] = None,
    method: Annotated[Literal["ours", "lecture"] | None, Option("default: ours")] = None,
    networks: Annotated[
        Literal["pretrained", "plain"] | None, Option("default: pretrained from a size of 64")
    ] = None,
    reference_weight: Annotated[
        float | None, Option("the lecture's lambda", "W", type=number(0, 1))
    ] = None,
    seed: Annotated[int | None, SEED] = None,
) -> int:
    """Train a run, or carry one on."""
    with outputs.reserved_folder(out) if is_first_process() else nullcontext():
        from fairgan_keras.cli import gan_runs

        chosen = gan_runs.Choices(steps, size, method, networks, reference_weight, seed)
        return gan_runs.train(images, reference, out, chosen)


def sample(
    run: Run,
    count: Annotated[int, Option(metavar="N", type=number(1, 10**6, int))],
    out: Annotated[Path, Option(metavar="DIR")],
    overwrite: Overwrite = False,
    seed: Annotated[int, SEED] = 0,
) -> None:
    """Write one PNG for each sample."""
    with outputs.reserved_folder(out):
        from fairgan_keras.cli import gan_runs

        gan_runs.sample(run, count, seed, out, overwrite)


def evaluate(
    run: Run,
    groups: Annotated[
        Path | None, Option("a folder of examples for each group, for FD", "DIR")
    ] = None,
    samples: Annotated[int, Option("default: 2,500", "N", type=number(10, 50_000, int))] = 2500,
    inception: Annotated[
        str, Option("the weights: a name on huggingface.co, or a folder", "NAME")
    ] = "timm/inception_v3.tv_in1k",
    inception_size: Annotated[
        int,
        Option(
            "default: 299. 139 is five times faster, on another scale",
            "N",
            type=number(75, 299, int),
        ),
    ] = 299,
    images: Moved = None,
    reference: Moved = None,
    json: Annotated[bool, Option("print JSON in place of the table")] = False,
    seed: Annotated[int, SEED] = 0,
) -> int:
    """Measure quality, balance and copying."""
    from fairgan_keras.cli import gan_runs

    moved = {"images": images, "reference": reference}
    return gan_runs.evaluate(run, moved, groups, samples, inception, inception_size, seed, json)


COMMANDS = Menu(
    "Generate balanced images from a biased folder.",
    {"train": train, "sample": sample, "evaluate": evaluate},
)
