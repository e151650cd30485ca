"""The pictures of an audit's scores."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fairgan_keras.auditing.figures import Figures
from fairgan_keras.command_line import printable
from fairgan_keras.reports.style import BLUE, GREY, PALETTE, picture

_DASHES = ("-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 2)))


def charts(figures: Figures) -> list[tuple[str, str]]:
    """Titles, and PNG files in base 64."""
    by = figures["attribute"]
    kinds = (
        ("histogram", f"Scores by {by}", _distributions),
        ("gap_by_cut_off", f"The gap in selection rates by {by}, at any cut-off", _gap_by_cut_off),
        ("calibration_curves", f"Calibration by {by}: how often a score came true", _calibration),
    )
    drawn = [] if all(figures["withheld"]) else [kind for kind in kinds if kind[0] in figures]
    return [(title, _png(draw, figures)) for _, title, draw in drawn]


def _png(draw: Callable[[Axes, Figures], None], figures: Figures) -> str:
    file = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks is still whole in the tables.
        warnings.filterwarnings("ignore", "Glyph")
        with picture(file, 4.0, 3.5) as figure:
            axes = figure.subplots()
            draw(axes, figures)
            axes.grid()
    return base64.b64encode(file.getvalue()).decode()


def _label(name: str) -> str:
    # Between two dollar signs, Matplotlib would read a formula.
    return printable(name if len(name) < 22 else f"{name[:20]}…").replace("$", r"\$")


def _by_group(axes: Axes, figures: Figures, draw: Callable[..., Any]) -> None:
    rows = np.where(figures["withheld"], 0, figures["group_rows"])
    shown = sorted(np.argsort(-rows, kind="stable")[: min(len(PALETTE), np.count_nonzero(rows))])
    handles = [
        draw(group, color=colour, ls=dashes)
        for group, colour, dashes in zip(shown, PALETTE, _DASHES, strict=False)
    ]
    title = f"The {len(shown)} largest" if len(shown) < len(figures["groups"]) else None
    names = [_label(figures["groups"][group]) for group in shown]
    axes.figure.legend(handles, names, title=title, loc="outside lower center", ncols=2, fontsize=8)


def _distributions(axes: Axes, figures: Figures) -> None:
    edges, shares = figures["histogram"]["edges"], figures["histogram"]["shares"]
    _by_group(axes, figures, lambda g, **look: axes.stairs(shares[g], edges, lw=1.5, **look))
    axes.set(xlabel="Score", ylabel="Share of the group")


def _gap_by_cut_off(axes: Axes, figures: Figures) -> None:
    axes.plot(*figures["gap_by_cut_off"].values(), color=BLUE)
    axes.set(xlabel="Cut-off", ylabel="Widest difference", ylim=(0, None))


def _calibration(axes: Axes, figures: Figures) -> None:
    curves = figures["calibration_curves"]
    axes.plot([0, 1], [0, 1], lw=0.6, color=GREY)
    _by_group(
        axes, figures, lambda g, **look: axes.plot(*curves[g].values(), marker=".", **look)[0]
    )
    axes.set(xlabel="Score", ylabel=f"Share truly “{_label(figures['score_is_chance_of'])}”")
