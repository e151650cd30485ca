"""The audit of any model's predictions. It needs no TensorFlow."""

from fairgan_keras.auditing.findings import Audit
from fairgan_keras.auditing.inputs import audit
from fairgan_keras.auditing.text import Section

__all__ = ["Audit", "Section", "audit"]
