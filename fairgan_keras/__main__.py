"""`python -m fairgan_keras` is the `fairgan-keras` command."""

import sys

from fairgan_keras.cli import main

if __name__ == "__main__":
    sys.exit(main())
