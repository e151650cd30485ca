"""`python -m fairgan_keras` is the `fairgan-keras` command."""

from fairgan_keras.cli import run

if __name__ == "__main__":
    run()
