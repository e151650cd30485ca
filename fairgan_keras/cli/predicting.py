"""The work of `predict`: a table's rows with the model's answers, a few megabytes at a time."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairgan_keras.estimators import FairClassifier, FairRegressor, load
from fairgan_keras.reports.result_tables import printable
from fairgan_keras.storage import replacing
from fairgan_keras.tabular.encoding import TableEncoder
from fairgan_keras.tabular.files import TableFile, find_column

# What a spreadsheet would run. A signed number or a telephone number is harmless.
_FORMULA = (
    r"\s*(?:[=@].|[+-].*(?:[A-Za-z]\s*\(|[|!=])|[+-][A-Za-z]+\$?\d|[+-][\d.]+[-+*/^&][\d.]+\s*$)"
)


def write_answers(saved: Path, file: TableFile, path: Path, keep_formulas: bool) -> None:
    model = load(saved)
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(f"{saved} was fitted on an array, so it knows no column names.")
    rows, defused, unseen, filled = 0, 0, Counter[str](), Counter[str]()
    always_known = _always_known(model)
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        for chunk in file.chunks():
            inputs = _inputs(model, file, chunk)
            unseen.update(model.unseen_categories(inputs))
            filled.update(inputs[always_known].isna().sum().to_dict())
            answers = _answers(model, inputs)
            names = [_free_name(name, chunk) for name in answers]
            chunk = chunk.assign(**dict(zip(names, answers.values(), strict=True)))
            if not keep_formulas:
                defused += _defuse(chunk)
            chunk.to_csv(out, header=not rows, index=False, lineterminator="\n")
            rows += len(chunk)
    said = [f"Wrote {rows:,} rows to {path}, with the new columns {', '.join(names)}."]
    if isinstance(model, FairClassifier):
        scored = "the prediction" if model.scored_class_ is None else f"“{model.scored_class_}”"
        said.append(f"The score is the model's chance of {scored}.")
    said += [
        f"In {count:,} of the rows, “{name}” holds a category that is new or was rare in training."
        for name, count in unseen.items()
    ]
    said += [
        f"In {count:,} of the rows, “{name}” is empty, as it never was in training. "
        "Its median was taken."
        for name, count in (+filled).items()
    ]
    if defused:
        said.append(f"{defused:,} cells that a spreadsheet would run as formulas now start with '.")
    print("\n".join(map(printable, said)))


def _inputs(model: Any, file: TableFile, chunk: pd.DataFrame) -> pd.DataFrame:
    if isinstance(model.encoder_, TableEncoder):
        kinds = {str(column.name): column.kind for column in model.encoder_.schema.fields}
    else:
        kinds = {name: "number" for name in model.feature_names_in_ if name not in model.ignored_}
    found = {name: chunk[find_column(chunk, name)] for name in kinds}
    return pd.DataFrame(
        {
            name: file.numbers(each) if kinds[name] == "number" else each
            for name, each in found.items()
        }
    )


def _always_known(model: Any) -> list[str | int]:
    pairs = zip(model.encoder_.schema.fields, model.encoder_.columns, strict=True)
    return [x.name for x, y in pairs if x.kind == "number" and not y.codes[0].marks_missing]


def _answers(model: Any, inputs: pd.DataFrame) -> dict[str, Any]:
    if isinstance(model, FairClassifier):
        decisions, scores = model.predict_with_scores(inputs)
        return {"prediction": decisions, "score": scores.round(8)}
    if not isinstance(model, FairRegressor):
        return dict(zip(model.get_feature_names_out(), model.transform(inputs).T, strict=True))
    values = np.reshape(model.predict(inputs), (len(inputs), -1)).T
    if len(values) == 1:
        return {"prediction": values[0], "score": values[0]}
    return {f"prediction_{place + 1}": each for place, each in enumerate(values)}


def _free_name(name: str, table: pd.DataFrame) -> str:
    return _free_name(f"model_{name}", table) if name in table else name


def _defuse(table: pd.DataFrame) -> int:
    """Put an apostrophe before each formula, in place, and count them."""
    count = 0
    for name, column in table.items():
        if column.dtype.kind in "OU":
            text = column.astype("string")
            # A plain search first: the whole pattern is far slower.
            suspects = text[text.str.contains(r"^\W", na=False)].drop_duplicates()
            if len(found := suspects[suspects.str.match(f"(?s){_FORMULA}")]):
                formulas = text.isin(found)
                table[name], count = text.mask(formulas, "'" + text), count + int(formulas.sum())
    table.columns = table.columns.where(~table.columns.str.match(_FORMULA), "'" + table.columns)
    return count
