"""`python -m fairgan_keras.table1`: what `reproduce/table1.sh` runs."""

from functools import partial

from fairgan_keras.command_line import run, run_as_process
from fairgan_keras.experiments.table1.command import table1

if __name__ == "__main__":
    run_as_process(partial(run, table1))
