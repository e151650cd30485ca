"""Pretrained weights, from the Hugging Face hub or from a folder."""

from pathlib import Path

import pooch
from huggingface_hub import hf_hub_download

from fairgan_keras.data.sources import DataUnavailableError

INCEPTION, RESNET = "timm/inception_v3.tv_in1k", "timm/resnet18.a1_in1k"
_FILE = "model.safetensors"
# The revision on the hub, and the file's SHA-256.
_PINNED = {
    INCEPTION: (
        "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
        "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
    ),
    RESNET: (
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
}


def find_weights(source: str, advice: str = "") -> Path:
    """`source` is a name on the hub, or a folder that holds model.safetensors."""
    revision, sha256 = _PINNED.get(source, (None, None))
    try:
        if Path(source).is_dir():
            return Path(source, _FILE).resolve(strict=True)
        path = Path(hf_hub_download(source, _FILE, revision=revision))
    # A broken download raises whatever the hub's current transport does, in no common class.
    except Exception as error:
        problem = f"The weights could not be had from {source!r} ({type(error).__name__})."
        raise DataUnavailableError(problem + advice) from None
    if sha256 and pooch.file_hash(str(path)) != sha256:
        problem = f"{path.resolve()} is not the published file of {source}. Delete it."
        raise DataUnavailableError(problem + advice)
    return path


def find_inception_weights(source: str) -> Path:
    advice = f" Put the {_FILE} of huggingface.co/{INCEPTION} in a folder, and give that as"
    return find_weights(source, f"{advice} --inception.")
