"""Pretrained weights, from the Hugging Face hub or from a folder."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from fairgan_keras.data.sources import DataUnavailableError

INCEPTION = "timm/inception_v3.tv_in1k"
_FILE = "model.safetensors"


def find_inception_weights(source: str) -> Path:
    try:
        if Path(source).is_dir():
            return Path(source, _FILE).resolve(strict=True)
        return Path(hf_hub_download(source, _FILE))
    except (OSError, ValueError) as error:
        raise DataUnavailableError(
            f"Inception's weights could not be had from {source!r} ({type(error).__name__}). Put "
            f"the {_FILE} of huggingface.co/{INCEPTION} in a folder, and give that as --inception."
        ) from None
