"""`python -m fairgan_keras.fashion_ae`: the fair auto-encoder of Figure 6."""

from fairgan_keras.experiments.figure6 import main

if __name__ == "__main__":
    main()
