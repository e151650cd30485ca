"""An audit as one HTML page, with its pictures inside."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
import numpy as np
from matplotlib.axes import Axes

from fairgan_keras.auditing import text as audit_text
from fairgan_keras.auditing.text import Figures
from fairgan_keras.reports.result_tables import printable
from fairgan_keras.reports.style import BLUE, GREY, PALETTE, picture

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fairgan_keras.auditing"), autoescape=True, trim_blocks=True
)
_MOST_BARS = 30


def page(figures: Figures, notes: Sequence[str] = ()) -> str:
    return _TEMPLATES.get_template("audit_page.html").render(_content(figures), notes=notes)


def fragment(figures: Figures) -> str:
    return _TEMPLATES.get_template("audit.html").render(_content(figures))


def _content(figures: Figures) -> dict[str, Any]:
    charts = (
        ("outcomes", "Selection rates, with their intervals", _selection_rates),
        ("histogram", "Each group's scores", _distributions),
        ("gap_by_cut_off", "The gap in selection rates at every cut-off", _gap_by_cut_off),
        ("calibration_curves", "Calibration: how often a score came true", _calibration),
    )
    return {
        "headline": audit_text.headline(figures),
        "conclusions": audit_text.conclusions(figures),
        "tables": list(audit_text.tables(figures)),
        "charts": [(title, _png(draw, figures)) for name, title, draw in charts if name in figures],
    }


def _png(draw: Callable[[Axes, Figures], None], figures: Figures) -> str:
    file = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks is still whole in the tables.
        warnings.filterwarnings("ignore", "Glyph")
        with picture(file, 4.8, 3.1) as figure:
            axes = figure.subplots()
            draw(axes, figures)
            axes.grid()
    return base64.b64encode(file.getvalue()).decode()


def _largest(figures: Figures, most: int) -> list[int]:
    return sorted(np.argsort(-np.array(figures["group_rows"]), kind="stable")[:most])


def _label(name: str) -> str:
    # Between two dollar signs, Matplotlib would read a formula.
    return printable(name if len(name) < 30 else f"{name[:28]}…").replace("$", r"\$")


def _selection_rates(axes: Axes, figures: Figures) -> None:
    outcome, its = list(figures["outcomes"].items())[-1]
    shown = _largest(figures, _MOST_BARS)
    value, low, high = np.array([list(its["selection_rate"][g].values()) for g in shown], float).T
    axes.hlines(range(len(shown)), low, high, BLUE)
    axes.plot(value, range(len(shown)), "o", color=BLUE)
    axes.set_yticks(range(len(shown)), [_label(figures["groups"][group]) for group in shown])
    axes.tick_params("y", labelsize=9 if len(shown) < 15 else 5)
    axes.set(
        xlabel=f"Share that got “{_label(outcome)}”", xlim=(0, None), ylim=(len(shown) - 0.5, -0.5)
    )


def _by_group(axes: Axes, figures: Figures, draw: Callable[[int, str], Any]) -> None:
    shown = _largest(figures, len(PALETTE))
    handles = [draw(group, colour) for group, colour in zip(shown, PALETTE, strict=False)]
    title = f"The {len(shown)} largest" if len(shown) < len(figures["groups"]) else None
    axes.legend(handles, [_label(figures["groups"][group]) for group in shown], title=title)


def _distributions(axes: Axes, figures: Figures) -> None:
    edges, shares = figures["histogram"]["edges"], figures["histogram"]["shares"]
    _by_group(axes, figures, lambda g, colour: axes.stairs(shares[g], edges, color=colour, lw=1.5))
    axes.set(xlabel="Score", ylabel="Share of the group")


def _gap_by_cut_off(axes: Axes, figures: Figures) -> None:
    axes.plot(*figures["gap_by_cut_off"].values(), color=BLUE)
    axes.set(xlabel="Cut-off", ylabel="Widest difference", ylim=(0, None))


def _calibration(axes: Axes, figures: Figures) -> None:
    curves = figures["calibration_curves"]
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    _by_group(axes, figures, lambda g, c: axes.plot(*curves[g].values(), "o-", ms=3, color=c)[0])
    axes.set(xlabel="Score", ylabel=f"Share truly “{_label(figures['score_is_chance_of'])}”")
