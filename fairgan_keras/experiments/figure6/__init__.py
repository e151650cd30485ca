"""Figure 6, the fair auto-encoder: its settings, training, fits, report and command."""
