"""The `fairgan-keras` command: a typed function for each job, from the user's files to theirs.

So that `--help` is quick, a command imports pandas, TensorFlow and their users when it is called.
"""

from collections.abc import Sequence

from fairgan_keras import __version__, command_line
from fairgan_keras.cli import audit, fit, frontier, gan, predict

_COMMANDS = command_line.Menu(
    "Fair models, audits and fair generation.",
    {
        "fit": fit.fit,
        "predict": predict.predict,
        "audit": audit.audit,
        "frontier": frontier.frontier,
        "gan": gan.COMMANDS,
    },
    __version__,
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, such as `["audit", "people.csv", ...]`, and return its exit status."""
    return command_line.run(_COMMANDS, arguments, "fairgan-keras")


def run() -> None:
    """`main` as the whole of a process."""
    command_line.run_as_process(main)
