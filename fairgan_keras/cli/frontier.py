"""`fairgan-keras frontier`: what each tighter limit costs."""

from pathlib import Path
from typing import Annotated

from fairgan_keras.cli import outputs
from fairgan_keras.cli.options import Learning, Overwrite
from fairgan_keras.cli.reading import Source
from fairgan_keras.command_line import Option
from fairgan_keras.runtime import without_collecting


def frontier(
    source: Source,
    learning: Learning,
    out: Annotated[Path, Option(metavar="DIR")],
    overwrite: Overwrite = False,
) -> None:
    """Draw what ever tighter limits cost in accuracy, precision, recall and AUC."""
    with outputs.reserved([out / "frontier.csv", out / "frontier.png"], [source.table], overwrite):
        with without_collecting():
            from fairgan_keras.cli import trade_off
            from fairgan_keras.cli.task import Task
            from fairgan_keras.storage import write_text
        with source.opened() as file:
            task = Task.read(file, learning)
            models = trade_off.search(task)
            trade_off.print_table(task, models)
        table = trade_off.as_table(models)
        trade_off.plot(task, table, out / "frontier.png")
        write_text(out / "frontier.csv", table.to_csv(index=False, float_format="%.5g"))
    print(f"Wrote frontier.png and frontier.csv in {out}")
