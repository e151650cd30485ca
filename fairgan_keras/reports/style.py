"""The names, colours and type that all tables and pictures share."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from fairgan_keras.storage import replacing

DATASETS = {"adult": "Adult", "bank": "Bank", "celeba": "CelebA"}
METHODS = {
    "constant": "Constant",
    "unfair": "Unconstrained",
    "csvm": "C-SVM",
    "wasserstein": "Wasserstein",
    "jensen": "GAN",
    "wasserstein_output": "Wasserstein on output",
    "jensen_output": "GAN on output",
    "ours": "Ours",
}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#555555"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, "#E69F00", "#56B4E9", "#000000")
COLOURS = {
    "ours": PURPLE,
    "wasserstein": BLUE,
    "wasserstein_output": BLUE,
    "jensen": ORANGE,
    "jensen_output": ORANGE,
    "csvm": GREEN,
}


@contextmanager
def picture(path: Path | BytesIO, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of this many inches, and save it. Matplotlib's own state is left alone."""
    with matplotlib.rc_context(
        {
            "font.size": 9,
            "axes.titlesize": 10,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "grid.color": "#e6e6e6",
            "axes.axisbelow": True,
        }
    ):
        figure = Figure((width, height), layout="constrained")
        yield figure
        with replacing(path) if isinstance(path, Path) else nullcontext(path) as draft:
            figure.savefig(draft, dpi=180)
