"""The CelebA GAN table beside the lecture's, its sample grids, and FID and FD against λ."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgan_keras.experiments.celeba_gan.rows import NAMES, PRESETS
from fairgan_keras.reports.grids import tiled
from fairgan_keras.reports.result_tables import markdown, number
from fairgan_keras.reports.style import BLUE, ORANGE, PURPLE, picture

# The columns that rows made by release 0.2.0 lack.
_ADDED = (
    *("kid_balanced", "fid_floor", "frechet_judge", "frechet_judge_floor"),
    *("core_seconds", "departures", "release", "device"),
)
_LEGEND = """\
Spreads over resamples of the generated images are in brackets. Each row is one run's last
checkpoint. [The manual](../docs/celeba_gan.md) gives the method, and what still differs from the
lecture's protocol.
"""


def as_text(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Model": NAMES[row["model"]] + ": collapsed" * (row["collapsed"] in (True, "True")),
            "FID, biased": number(row["fid_real"], ".1f", row["fid_real_std"]),
            "FID, balanced": number(row["fid_balanced"], ".1f", row["fid_balanced_std"]),
            "KID × 1,000": number(1000 * row["kid_balanced"], ".1f"),
            "FID's pixels": row["inception_resize"].rpartition("×")[2],
            "FD, raw": number(row["fd_raw"], ".3f", row["fd_raw_std"]),
            "FD, corrected": f"{row['fd_corrected']:.3f}",
            "95% interval": f"{row['fd_corrected_low']:.3f} to {row['fd_corrected_high']:.3f}",
            "Lecture: FID": number(row["paper_fid"], ".2f"),
            "FD": number(row["paper_fd"], ".4g"),
        }
        for row in rows.to_dict("records")
    )


def shares_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """`table` is celeba_gan_balance.csv."""
    lines = []
    for _, runs in table.groupby(["split", "steps"], sort=False):
        by_seed = runs.groupby("seed")["share"]
        shares = by_seed.agg(lambda x: " : ".join(f"{100 * share:.1f}" for share in x))
        furthest = (runs["share"] - 1 / runs["group"].nunique()).abs().max()
        lines.append(
            {
                "Split": runs["split"].iloc[0],
                "Groups": " : ".join(runs["group"].unique()).replace("_", " "),
                "Steps": f"{runs['steps'].iloc[0]:,}",
                **{f"Seed {seed}": text for seed, text in shares.items()},
                "Furthest from equal": f"{100 * furthest:.1f}",
            }
        )
    return pd.DataFrame(lines).fillna("–").sort_values("Split", kind="stable")


def as_markdown(out: Path) -> str:
    """The page for whichever of the two tables this folder holds."""
    sections = ["# A fair GAN on CelebA\n", _LEGEND]
    if (path := out / "celeba_gan.csv").exists():
        table = pd.read_csv(path)
        table = table.assign(**{name: np.nan for name in _ADDED if name not in table})
        table = table.iloc[table["model"].map(list(NAMES).index).argsort()]
        for preset in PRESETS:
            by_scale = table[table["preset"] == preset].groupby("inception_resize")
            found = [_section(preset, rows) for _, rows in list(by_scale)[::-1]]
            if found:
                # It draws the rows of the first scale alone.
                found.insert(1, f"![FID and FD against λ](celeba_gan_{preset}_lambda.png)\n")
            sections += found or [f"## Preset `{preset}`\n\nNot run.\n"]
    if (path := out / "celeba_gan_balance.csv").exists():
        about = "Each group's share of the samples in percent, corrected for the judge's errors.\n"
        sections += [
            "## Balance on other sets\n",
            about,
            markdown(shares_as_text(pd.read_csv(path))),
        ]
    return "\n".join(sections)


def plot_samples(model: str, images: NDArray[np.uint8], male: NDArray[np.intp], path: Path) -> None:
    with picture(path, 3.7, 4.05) as figure:
        axes = figure.subplots()
        axes.imshow(tiled(images, 10), interpolation="none")
        counts = f"judged {np.sum(male == 0)} female, {np.sum(male == 1)} male"
        axes.set_title(
            f"{NAMES[model]}\nthe first {len(images)} samples, {counts}",
            fontsize=8,
        )
        axes.axis("off")


def plot_weights(table: pd.DataFrame, path: Path) -> None:
    # Rows whose FID is on another scale than that of the most samples are left out.
    scale = table.loc[table["samples"].idxmax(), "inception_resize"]
    table = table[table["inception_resize"] == scale]
    lectures = table[~table["pooled"]].sort_values("reference_weight")
    measures = {"fid_balanced": "FID against balanced faces", "fd_corrected": "FD, corrected"}
    with picture(path, 8, 3.2) as figure:
        for axes, (column, label) in zip(figure.subplots(1, 2), measures.items(), strict=True):
            for networks, rows in lectures.groupby("networks"):
                plain = networks != "projected"
                name, colour = ("plain networks", ORANGE) if plain else ("frozen features", BLUE)
                values = rows["reference_weight"], rows[column], rows[f"{column}_std"]
                axes.errorbar(*values, fmt="o-" if plain else "s", ms=4, color=colour, label=name)
            for value in table.loc[table["model"] == "ours", column]:
                axes.axhline(value, color=PURPLE, linestyle="--", label="ours")
            axes.set(xlabel="λ", ylabel=label, ylim=(0, None))
            axes.grid()
        # Inside the axes, the legend's markers would pass for results.
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)


def _section(preset: str, rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    details = pd.DataFrame(
        {
            "Model": NAMES[row["model"]],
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
    unrecorded = {"departures": "–", "release": "0.2.0", "device": "–"}
    methods = pd.DataFrame(
        {
            "Model": NAMES[row["model"]],
            "Departures from the authors' run": row["departures"],
            "FID's samples": f"{row['samples']:,}",
            "FID of real faces": number(row["fid_floor"], ".1f"),
            "Judge's distance [real faces]": number(
                row["frechet_judge"], ".2f", row["frechet_judge_floor"]
            ),
            "Core-hours": number(row["core_seconds"] / 3600, ".1f"),
            "Release": row["release"],
            "Device": row["device"],
        }
        for row in rows.fillna(unrecorded).to_dict("records")
    )
    grids = (f"![{NAMES[name]}](celeba_gan_samples/{preset}_{name}.png)" for name in rows["model"])
    return f"""\
## Preset `{preset}`, scored at {first["inception_resize"].rpartition("×")[2]} pixels

{markdown(as_text(rows).drop(columns="FID's pixels"))}
{markdown(details)}
{markdown(methods)}
- FIDs compare only at the same pixels and samples. Inception's weights are
  {first["inception_weights"]}.
- A group's FID rests on that group's share of the samples, and fewer samples give a higher FID.
- FD is on {first["fd_samples"]:,} samples. Of the faces that were kept from it, its classifier is
  right on {first["judge_acc_female"]:.1%} of the female and {first["judge_acc_male"]:.1%} of
  the male.
- Real faces that no network saw lie {first["nearest_reference_real"]:.1f} from the nearest
  reference face, and {first["copies_real"]:.1%} of them count as copies.

{"\n".join(grids)}
"""
