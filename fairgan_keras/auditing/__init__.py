"""The audit of any model's predictions. It needs no TensorFlow."""

from fairgan_keras.auditing.findings import Audit
from fairgan_keras.auditing.measuring import audit

__all__ = ["Audit", "audit"]
