"""`python -m fairgan_keras.fashion_ae`: the fair auto-encoder of Figure 6."""

from functools import partial

from fairgan_keras.command_line import run, run_as_process
from fairgan_keras.experiments.figure6.command import figure6

if __name__ == "__main__":
    run_as_process(partial(run, figure6))
