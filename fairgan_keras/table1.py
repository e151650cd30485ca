"""`python -m fairgan_keras.table1`: what `reproduce/table1.sh` runs."""

from fairgan_keras.experiments.table1 import main

if __name__ == "__main__":
    main()
