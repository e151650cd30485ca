"""The CelebA GAN table beside the lecture's, its sample grids, and FID and FD against λ."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras.reports.grids import tiled
from fairgan_keras.reports.result_tables import markdown, number
from fairgan_keras.reports.style import BLUE, ORANGE, PURPLE, picture

NAMES = {
    "unfair": "Non-fair (λ = 0)",
    "fair": "Fair (λ = 0.9)",
    "ours": "Ours",
    "reference_only": "Reference alone (λ = 1)",
    "importance_weighted": "Importance weighting",
    "fair_lambda_0.5": "Fair (λ = 0.5)",
}
_LEGEND = """\
Spreads over resamples of the generated images are in brackets. Each row is one run's last
checkpoint. [The manual](../docs/reproduction.md#the-fair-gan) says how far these FIDs compare
with the lecture's.
"""


def as_text(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Model": NAMES[row["model"]] + ": collapsed" * (row["collapsed"] in (True, "True")),
            "FID, biased": number(row["fid_real"], ".1f", row["fid_real_std"]),
            "FID, balanced": number(row["fid_balanced"], ".1f", row["fid_balanced_std"]),
            "FD, raw": number(row["fd_raw"], ".3f", row["fd_raw_std"]),
            "FD, corrected": f"{row['fd_corrected']:.3f}",
            "95% interval": f"{row['fd_corrected_low']:.3f} to {row['fd_corrected_high']:.3f}",
            "Lecture: FID": number(row["paper_fid"], ".2f"),
            "FD": number(row["paper_fd"], ".4g"),
        }
        for row in rows.to_dict("records")
    )


def as_markdown(table: pd.DataFrame, presets: list[str]) -> str:
    sections = [_section(name, table[table["preset"] == name]) for name in presets]
    return "\n".join(["# A fair GAN on CelebA\n", _LEGEND, *sections])


def plot_samples(model: str, images: NDArray[np.uint8], male: NDArray[np.intp], path: Path) -> None:
    with picture(path, 3.7, 4.05) as figure:
        axes = figure.subplots()
        axes.imshow(tiled(images, 10), interpolation="none")
        counts = f"judged {np.sum(male == 0)} female, {np.sum(male == 1)} male"
        axes.set_title(f"{NAMES[model]}\nthe first {len(images)} samples, {counts}", fontsize=8)
        axes.axis("off")


def plot_weights(table: pd.DataFrame, path: Path) -> None:
    lectures = table[~table["model"].isin(["ours", "importance_weighted"])]
    lectures = lectures.sort_values("reference_weight")
    with picture(path, 8, 3.2) as figure:
        for axes, label, curves in zip(
            figure.subplots(1, 2),
            ("FID", "FD"),
            (
                {"fid_balanced": "against the balanced set", "fid_real": "against the biased set"},
                {"fd_corrected": "corrected", "fd_raw": "raw"},
            ),
            strict=True,
        ):
            for (column, name), colour in zip(curves.items(), (BLUE, ORANGE), strict=True):
                values = lectures["reference_weight"], lectures[column], lectures[f"{column}_std"]
                axes.errorbar(*values, fmt="o-", ms=4, color=colour, label=name)
            column, name = next(iter(curves.items()))
            for value in table.loc[table["model"] == "ours", column]:
                axes.axhline(value, color=PURPLE, linestyle="--", label=f"ours, {name}")
            axes.set(xlabel="λ", ylabel=label)
            axes.legend()
            axes.grid()


def _section(preset: str, rows: pd.DataFrame) -> str:
    if rows.empty:
        return f"## Preset `{preset}`\n\nNot run.\n"
    first = rows.iloc[0]
    details = pd.DataFrame(
        {
            "Model": NAMES[row["model"]],
            "Steps × width": f"{row['steps']:,} × {row['width']}",
            "Female : male": f"{row['count_female']:,} : {row['count_male']:,}",
            **{
                f"FID, {sex}": number(row[f"fid_group_{sex}"], ".1f", row[f"fid_group_{sex}_std"])
                for sex in ("female", "male")
            },
            "Nearest reference face": f"{row['nearest_reference']:.1f}",
            "Copies": f"{row['copies']:.1%}",
            "Variety": f"{row['variety']:.2f}",
        }
        for row in rows.to_dict("records")
    )
    grids = (f"![{NAMES[name]}](celeba_gan_samples/{preset}_{name}.png)" for name in rows["model"])
    return f"""\
## Preset `{preset}`

{markdown(as_text(rows))}
{markdown(details)}
- FID is on {first["samples"]:,} samples, after {first["inception_resize"]}.
  The weights are {first["inception_weights"]}.
- A group's FID rests on that group's share of the samples, and fewer samples give a higher FID.
- FD is on {first["fd_samples"]:,} samples. Of the faces that were kept from it, its classifier is
  right on {first["judge_acc_female"]:.1%} of the female and {first["judge_acc_male"]:.1%} of the
  male.
- Real faces that no network saw lie {first["nearest_reference_real"]:.1f} from the nearest
  reference face, and {first["copies_real"]:.1%} of them count as copies.

![FID and FD against λ](celeba_gan_{preset}_lambda.png)

{chr(10).join(grids)}
"""
