"""The benchmark beside the peers: a table of the defaults, and the trade-off curves."""

from pathlib import Path

import pandas as pd

from fairgan_keras.reports.result_tables import number
from fairgan_keras.reports.style import BLUE, GREEN, ORANGE, PURPLE, picture

_METHODS = {
    "ours": ("FairClassifier", PURPLE),
    "exponentiated_gradient": ("fairlearn: ExponentiatedGradient over LightGBM", BLUE),
    "fairlearn_adversary": ("fairlearn: adversarial", ORANGE),
    "aif360_adversary": ("AIF360: AdversarialDebiasing", GREEN),
}


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    defaults = table.groupby(["dataset", "criterion", "method"], sort=False).head(1)
    return pd.DataFrame(
        {
            "Set": _task(row["dataset"], row["criterion"]),
            "Method": _METHODS[row["method"]][0],
            "Accuracy": number(row["acc"], ".1f", row["acc_std"]),
            "Gap": number(row["gap"], ".3f", row["gap_std"]),
            "Seconds": f"{row['seconds']:.1f}",
            "Peak MB": f"{row['peak_megabytes']:,}",
        }
        for row in defaults.sort_values(["dataset", "criterion"], kind="stable").to_dict("records")
    )


def plot(table: pd.DataFrame, path: Path) -> None:
    tasks = list(table.groupby(["dataset", "criterion"]))
    columns = min(len(tasks), 3)
    lines = -(-len(tasks) // columns)
    with picture(path, 11, 0.6 + 3 * lines) as figure:
        legend = {}
        for place, ((dataset, criterion), rows) in enumerate(tasks):
            axes = figure.add_subplot(lines, columns, place + 1)
            for method, curve in rows.groupby("method", sort=False):
                (name, colour), default = _METHODS[str(method)], curve.iloc[0]
                curve = curve.sort_values("setting")
                (legend[name],) = axes.plot(curve["gap"], curve["acc"], "o-", ms=4, color=colour)
                axes.errorbar(
                    *default[["gap", "acc", "acc_std", "gap_std"]], color=colour, alpha=0.4
                )
                corner = (0.97, 0.27 - 0.08 * list(_METHODS).index(str(method)))
                seconds = f"{default['seconds']:.1f} s"
                axes.annotate(seconds, corner, xycoords="axes fraction", color=colour, ha="right")
            # A collapsed fit would squeeze all the others into a line.
            best = rows["acc"].max()
            worst = rows["acc"].quantile(0.3)
            axes.set_ylim(worst - max(best - worst, 1), best + 0.2 * (best - worst) + 0.2)
            axes.locator_params(nbins=6)
            axes.set(title=_task(str(dataset), str(criterion)), xlabel="Gap", xlim=(0, None))
            axes.set_ylabel("Accuracy (%)")
            axes.grid()
        figure.suptitle(
            "Up and to the left is better. Defaults show ± 1 s.d. and their time to fit.", size=10
        )
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=4)


def _task(dataset: str, criterion: str) -> str:
    return f"{dataset.capitalize()}, {criterion.replace('_', ' ')}"
