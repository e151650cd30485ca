"""Table 1: its settings, splits, training, fits, rows, report and command, in that order."""
