"""The benchmark sets: finding, checking, reading and encoding them."""

from fairgan_keras.data.benchmarks import Benchmark, load_adult, load_bank
from fairgan_keras.data.sources import DataUnavailableError

__all__ = ["Benchmark", "DataUnavailableError", "load_adult", "load_bank"]
