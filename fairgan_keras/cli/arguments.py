"""The command's arguments. Nothing slow is imported here."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fairgan_keras

_CRITERIA = ("demographic_parity", "equalized_odds", "equal_opportunity")


def parser() -> ArgumentParser:
    top = ArgumentParser("fairgan-keras", description="Fair models, audits and fair generation.")
    top.add_argument("--version", action="version", version=fairgan_keras.__version__)
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    fit = _command(commands, "fit", "table_fit.fit", "train a fair model on a table")
    _learning(fit)
    fit.add_argument(
        "--max-gap", type=_number(0, 10), metavar="G", help="default: 0.02, or 0.1 for a quantity"
    )
    fit.add_argument("--min-ratio", type=_number(0, 1), metavar="R", help="such as 0.8")
    fit.add_argument("--report", type=Path, metavar="HTML", help="write the held-out rows' audit")
    _output(fit, "MODEL")

    predict = _command(commands, "predict", "table_predict.run", "add a model's answers to a table")
    predict.add_argument("model", type=Path, metavar="MODEL")
    _table(predict)
    predict.add_argument(
        "--keep-formulas", action="store_true", help="leave cells such as =A1 as they are"
    )
    _output(predict, "CSV")

    audit = _command(commands, "audit", "table_audit.run", "judge any model's predictions")
    _table(audit)
    _groups(audit)
    audit.add_argument("--prediction", metavar="COL", help="the model's decisions")
    audit.add_argument("--score", metavar="COL", help="its scores, or a regressor's predictions")
    audit.add_argument("--target", metavar="COL", help="the true labels")
    audit.add_argument(
        "--max-gap", type=_number(0, 10), metavar="G", help="exit with status 3 past this gap"
    )
    audit.add_argument("--strict", action="store_true", help="also fail if the interval passes it")
    audit.add_argument("--json", action="store_true", help="print JSON in place of tables")
    audit.add_argument("--report", type=Path, metavar="HTML", help="write a page with pictures")
    audit.add_argument("--overwrite", action="store_true", help="replace an existing page")

    frontier = _command(commands, "frontier", "table_fit.frontier", "draw accuracy against the gap")
    _learning(frontier)
    frontier.set_defaults(max_gap=None, min_ratio=None)
    _output(frontier, "DIR")

    gan = commands.add_parser("gan", help="generate balanced images from a biased folder")
    _gan(gan.add_subparsers(required=True, metavar="COMMAND"))
    return top


def _gan(commands: Any) -> None:
    train = _command(commands, "train", "gan.train", "train a run, or carry one on")
    train.add_argument("images", type=Path, metavar="IMAGES", help="the large, biased folder")
    train.add_argument(
        "--reference", type=Path, required=True, metavar="IMAGES", help="a small, balanced folder"
    )
    train.add_argument("--out", type=Path, required=True, metavar="RUN")
    train.add_argument(
        "--steps", type=_number(1, 10**8, int), metavar="N", help="default: 16,000 on a CPU"
    )
    train.add_argument(
        "--size",
        type=int,
        choices=(16, 32, 64, 128, 256),
        help="default: the images' own, up to 64",
    )
    train.add_argument("--method", choices=("ours", "lecture"), help="default: ours")
    train.add_argument(
        "--reference-weight", type=_number(0, 1), metavar="W", help="the lecture's lambda"
    )
    _seed(train, None)

    sample = _command(commands, "sample", "gan.sample", "write one PNG for each sample")
    sample.add_argument("run", type=Path, metavar="RUN")
    sample.add_argument("--count", type=_number(1, 10**6, int), required=True, metavar="N")
    _seed(sample, 0)
    _output(sample, "DIR")

    evaluate = _command(
        commands, "evaluate", "gan.evaluate", "measure quality, balance and copying"
    )
    evaluate.add_argument("run", type=Path, metavar="RUN")
    evaluate.add_argument(
        "--groups", type=Path, metavar="DIR", help="a folder of examples for each group, for FD"
    )
    evaluate.add_argument(
        "--samples", type=_number(10, 50_000, int), default=2500, metavar="N", help="default: 2,500"
    )
    evaluate.add_argument(
        "--inception",
        default="timm/inception_v3.tv_in1k",
        metavar="NAME",
        help="the weights: a name on huggingface.co, or a folder",
    )
    evaluate.add_argument(
        "--inception-size",
        type=_number(75, 299, int),
        default=299,
        metavar="N",
        help="default: 299. 139 is five times faster, on another scale",
    )
    for name in ("--images", "--reference"):
        evaluate.add_argument(name, type=Path, metavar="DIR", help="if the folder has moved")
    evaluate.add_argument("--json", action="store_true", help="print JSON in place of the table")
    _seed(evaluate, 0)


def _command(commands: Any, name: str, work: str, summary: str) -> ArgumentParser:
    command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
    command.set_defaults(work=work)
    return command


def _table(command: ArgumentParser) -> None:
    command.add_argument("table", type=Path, metavar="TABLE", help="CSV, Excel or Parquet")
    reading = command.add_argument_group("reading the table")
    reading.add_argument("--sheet", metavar="NAME", help="one of a workbook's several sheets")
    reading.add_argument(
        "--decimal", choices=list(".,"), metavar="MARK", help=". or , where 1,234 could be either"
    )
    reading.add_argument(
        "--no-header", action="store_true", help="name the columns 1, 2, 3 and so on"
    )


def _groups(command: ArgumentParser) -> None:
    command.add_argument(
        "--sensitive",
        action="append",
        required=True,
        metavar="COL",
        help="the groups. Repeat it for intersections. age:25,60 cuts a number into bands",
    )
    command.add_argument(
        "--missing-as-group", action="store_true", help="rows without a group form one"
    )
    command.add_argument(
        "--criterion",
        type=_criterion,
        choices=_CRITERIA,
        default=_CRITERIA[0],
        help="default: demographic_parity",
    )
    command.add_argument(
        "--favourable", "--favorable", metavar="LABEL", help="the outcome that people want"
    )


def _learning(command: ArgumentParser) -> None:
    _table(command)
    command.add_argument("--target", required=True, metavar="COL", help="what to predict")
    _groups(command)
    command.add_argument(
        "--ignore", action="append", default=[], metavar="COL", help="leave a column out"
    )
    command.add_argument("--use-sensitive", action="store_true", help="let the model see the group")
    command.add_argument(
        "--task",
        choices=("classification", "regression"),
        help="default: regression for over 10 different numbers",
    )
    command.add_argument(
        "--threshold",
        type=_number(0, 1),
        default=0.5,
        metavar="T",
        help="the cut-off. Default: 0.5",
    )
    command.add_argument(
        "--penalty",
        choices=("rate", "wasserstein"),
        default="rate",
        help="narrow the gap at the cut-off (the default), or at every cut-off",
    )
    _seed(command, 0)


def _output(command: ArgumentParser, kind: str) -> None:
    command.add_argument("--out", type=Path, required=True, metavar=kind)
    command.add_argument("--overwrite", action="store_true", help="replace existing outputs")


def _seed(command: ArgumentParser, default: int | None) -> None:
    command.add_argument(
        "--seed", type=_number(0, 2**31 - 1, int), default=default, metavar="N", help="default: 0"
    )


def _criterion(text: str) -> str:
    return text.lower().replace("-", "_").replace(" ", "_").replace("equalised", "equalized")


def _number(least: float, most: float, kind: type = float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= (value := kind(text)) <= most:
            raise ArgumentTypeError(f"must be from {least:,} to {most:,}; got {text}")
        return value

    return number
