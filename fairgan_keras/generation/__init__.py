"""Fair GAN runs: recipes, training with checkpoints, sampling and evaluation."""
