"""A GAN's scores as a table and a few sentences."""

from typing import Any

import pandas as pd

from fairgan_keras.reports.result_tables import number

Scores = dict[str, Any]
_FEATURES = 2048


def as_text(scores: Scores, groups: list[str]) -> pd.DataFrame:
    against = {"balanced": "the reference", "real": "the training images"}
    against |= {f"group_{name}": f"the examples of “{name}”" for name in groups}
    rows = [
        (
            f"FID against {label}",
            _with_spread(scores, f"fid_{name}", ".1f"),
            scores[f"fid_{name}_counts"],
        )
        for name, label in against.items()
    ]
    kid = [1000 * scores[name] for name in ("kid_balanced", "kid_balanced_std")]
    note = "0 for real images, at any count"
    rows.append(("KID against the reference, × 1,000", number(kid[0], ".1f", kid[1]), note))
    if groups:
        reach = (
            f"95% interval {scores['fd_corrected_low']:.3f} to {scores['fd_corrected_high']:.3f}"
        )
        rows += [
            ("FD, raw", _with_spread(scores, "fd_raw", ".3f"), f"{scores['fd_samples']} generated"),
            (
                "FD, corrected for the classifier",
                _with_spread(scores, "fd_corrected", ".3f"),
                reach,
            ),
        ]
    for name in groups:
        right = f"the classifier is right on {scores[f'judge_acc_{name}']:.0%} of its examples"
        rows.append((f"Share of “{name}”, corrected", f"{scores[f'share_{name}']:.1%}", right))
    real = "{:{}} for training images".format
    rows += [
        (
            "Distance to the reference",
            f"{scores['nearest_reference']:.1f}",
            real(scores["nearest_reference_real"], ".1f"),
        ),
        ("Copies of the reference", f"{scores['copies']:.1%}", real(scores["copies_real"], ".1%")),
        ("Variety", f"{scores['variety']:.2f}", "1 is the reference's"),
    ]
    return pd.DataFrame(rows, columns=["Measure", "Value [spread]", "Note"])


def remarks(scores: Scores) -> list[str]:
    said = [f"Features: {scores['inception_weights']}, {scores['inception_resize']}."]
    if scores["fewest_fid_images"] <= _FEATURES:
        said.append(
            f"A FID from fewer than {_FEATURES:,} images is much too high. Compare it only with "
            "one from the same counts."
        )
    if "fd_raw" not in scores:
        said.append("Balance was not measured. For FD, give a few labelled examples with --groups.")
    if scores["copies"] > scores["copies_real"] + 0.01:
        said.append("The generator copies reference images. Do not treat its samples as anonymous.")
    return said + [collapse(scores["variety"])] * bool(scores["collapsed"])


def collapse(variety: float) -> str:
    return (
        f"The generator has collapsed: its samples vary {variety:.0%} as much as the reference. "
        "Train for more steps, or start again with another --seed."
    )


def _with_spread(scores: Scores, name: str, form: str) -> str:
    return number(scores[name], form, scores[f"{name}_std"])
