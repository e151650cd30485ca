"""The work of `predict`: a table's rows with the model's answers, a few megabytes at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairgan_keras.command_line import say
from fairgan_keras.estimators import FairClassifier, FairRegressor, explanations, load
from fairgan_keras.reports.result_tables import printable
from fairgan_keras.storage import is_stream
from fairgan_keras.tabular import writing
from fairgan_keras.tabular.encoding import TableEncoder
from fairgan_keras.tabular.files import TableFile, find_column
from fairgan_keras.tabular.schema import Field, Hints
from fairgan_keras.tabular.unfamiliar import Unfamiliar


def write_answers(
    saved: Path, file: TableFile, path: Path, keep_formulas: bool, reasons: int = 0
) -> None:
    typed = writing.check_format(path) != "csv"
    model = load(saved)
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(f"{saved} was fitted on an array, so it knows no column names.")
    if reasons and not isinstance(model, FairClassifier | FairRegressor):
        raise ValueError(f"{saved} is a representation, which decides nothing and has no reasons.")
    if isinstance(model.encoder_, TableEncoder):
        file.categories = model.encoder_.categories
    chunks = file.chunks()
    # The first rows show the decimal mark.
    chunks = chain([next(chunks)], chunks)
    answering = _Answering(model, file, reasons, typed)
    decimal = answering.decimal
    defused = writing.write_chunks(path, answering.answered(chunks), decimal, keep_formulas)

    new = ", ".join(answering.new_columns)
    said = [f"Wrote {answering.rows:,} rows to {path}, with the new columns {new}."]
    if decimal == "," and not typed:
        said.append("Its numbers have decimal commas, like those that it was read with.")
    if isinstance(model, FairClassifier):
        scored = "the prediction" if model.scored_class_ is None else f"“{model.scored_class_}”"
        said.append(f"The score is the model's chance of {scored}.")
    if reasons:
        lowered = "score" if isinstance(model, FairClassifier) else "prediction"
        said.append(f"The reasons are the columns that lowered each row's {lowered} most.")
    said += answering.unfamiliar.sentences()
    if defused:
        said.append(f"{defused:,} cells that a spreadsheet would run as formulas now start with '.")
    (say if is_stream(path) else print)("\n".join(map(printable, said)))


@dataclass
class _Answering:
    """`typed` is for an output that tells numbers from text."""

    model: Any
    file: TableFile
    reasons: int
    typed: bool
    rows: int = 0
    new_columns: list[str] = field(default_factory=list)
    unfamiliar: Unfamiliar = field(default_factory=Unfamiliar)

    @property
    def decimal(self) -> str:
        """The one mark under which the table's cells, and the model, read the output."""
        learnt = any(each.form.decimal == "," for each in self._number_fields)
        return self.file.decimal or self.file.shown_decimal or ("," if learnt else ".")

    def answered(self, chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for chunk in chunks:
            inputs = self._inputs(chunk)
            with self.unfamiliar.counting():
                answers = self._answers(inputs)
            if self.reasons:
                answers |= self._reasons(inputs)
            if self.typed:
                chunk = chunk.assign(**self._numbers(inputs, chunk))
            self.new_columns = [_free_name(name, chunk) for name in answers]
            self.rows += len(chunk)
            yield chunk.assign(**dict(zip(self.new_columns, answers.values(), strict=True)))

    @property
    def _number_fields(self) -> list[Field]:
        encoder = self.model.encoder_
        fields = encoder.schema.fields if isinstance(encoder, TableEncoder) else []
        return [each for each in fields if each.kind == "number"]

    def _inputs(self, chunk: pd.DataFrame) -> pd.DataFrame:
        if isinstance(encoder := self.model.encoder_, TableEncoder):
            cells = {
                each.name: chunk[find_column(chunk, str(each.name))]
                for each in encoder.schema.fields
            }
        else:
            names = [
                name for name in self.model.feature_names_in_ if name not in self.model.ignored_
            ]
            cells = {name: self.file.numbers(chunk[find_column(chunk, name)]) for name in names}
        hints = Hints.of(chunk)
        percents = tuple(
            str(name) for name, column in cells.items() if column.name in hints.percents
        )
        # A model file of format 1 holds no decimal mark, and takes the whole file's.
        usual = self.file.shown_decimal or hints.usual
        return Hints(hints.given, usual, percents).attach(pd.DataFrame(cells))

    def _answers(self, inputs: pd.DataFrame) -> dict[str, Any]:
        model = self.model
        if isinstance(model, FairClassifier):
            decisions, scores = model.predict_with_scores(inputs)
            decisions = decisions.astype(str) if decisions.dtype == object else decisions
            text = decisions.dtype.kind == "U"
            labels = pd.array(pa.array(decisions), "string") if text else decisions
            return {"prediction": labels, "score": scores.round(8)}
        if not isinstance(model, FairRegressor):
            return dict(zip(model.get_feature_names_out(), model.transform(inputs).T, strict=True))
        values = np.reshape(model.predict(inputs), (len(inputs), -1)).T
        if len(values) == 1:
            return {"prediction": values[0], "score": values[0]}
        return {f"prediction_{place + 1}": each for place, each in enumerate(values)}

    def _reasons(self, inputs: pd.DataFrame) -> dict[str, Any]:
        contributions = explanations.explain(self.model, inputs)
        names = pd.array(list(map(str, contributions)), "string")
        cells = [writing.as_text(inputs[name], self.decimal) for name in contributions]
        values, found = pd.array(pa.chunked_array(cells), "string"), {}
        for rank, places in enumerate(explanations.against(contributions, self.reasons).T, 1):
            found[f"reason_{rank}"] = names.take(places, allow_fill=True)
            own = np.where(places < 0, -1, places * len(inputs) + np.arange(len(inputs)))
            found[f"reason_{rank}_value"] = values.take(own, allow_fill=True)
        return found

    def _numbers(self, inputs: pd.DataFrame, chunk: pd.DataFrame) -> dict[str, Any]:
        """The model's columns of plain numbers, which a CSV holds as text."""
        return {
            find_column(chunk, str(each.name)): self.model.encoder_.schema.numbers(
                inputs, each.name
            )
            for each in self._number_fields
            if inputs[each.name].dtype.kind == "O" and not each.form.unit
        }


def _free_name(name: str, table: pd.DataFrame) -> str:
    return _free_name(f"model_{name}", table) if name in table else name
