"""Other libraries, set up as their manuals advise. Only the benchmarks import these."""
