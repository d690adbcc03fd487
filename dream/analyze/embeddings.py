"""The `semantic` extra: a small ONNX embedding model, which is only ever downloaded on request."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dream.base.errors import DreamError
from dream.base.user_folders import cache_home

MODEL = "Xenova/all-MiniLM-L6-v2"
_TOKENIZER, _WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"
_LONGEST_IN_TOKENS = 128


def model_folder() -> Path:
    if named := os.environ.get("DREAM_SEMANTIC_MODEL"):
        return Path(named).expanduser()
    return cache_home() / MODEL.rpartition("/")[2]


def is_installed() -> bool:
    return all(find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub"))


def is_ready() -> bool:
    return all((model_folder() / name).is_file() for name in (_TOKENIZER, _WEIGHTS)) and is_installed()


def identity() -> str:
    """Changes when the weights do."""
    weights = (model_folder() / _WEIGHTS).stat()
    return f"{weights.st_size} {weights.st_mtime_ns}"


def require_extra() -> None:
    if not is_installed():
        raise DreamError(
            "The `semantic` extra is not installed.", "Install dream again from its clone, as `.[semantic]`."
        )


def download() -> None:
    require_extra()
    from huggingface_hub import hf_hub_download

    try:
        for name in (_TOKENIZER, _WEIGHTS):
            hf_hub_download(MODEL, name, local_dir=model_folder(), token=False, force_download=True)
    except Exception as error:  # The client's errors share no base class.
        raise DreamError(
            f"Cannot download {MODEL}: {error}",
            f"Try again, or set DREAM_SEMANTIC_MODEL to a folder that holds {_TOKENIZER} and {_WEIGHTS}.",
        ) from None


def embed(texts: Sequence[str]) -> Any:
    """A matrix with one unit vector a text."""
    import numpy
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    folder = model_folder()
    try:
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        model = onnxruntime.InferenceSession(str(folder / _WEIGHTS), providers=["CPUExecutionProvider"])
    except Exception as error:  # Both libraries raise plain exceptions.
        raise DreamError(
            f"The embedding model in {folder} cannot be loaded: {error}",
            "Run `dream semantic --download` again, or delete that folder to do without it.",
        ) from None
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_LONGEST_IN_TOKENS)
    vectors = []
    # One at a time: a quantized model's result depends on what else is in the batch.
    for encoding in tokenizer.compile().encode_batch(list(texts)):
        ids = numpy.array([encoding.ids], dtype=numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        vector = model.run(None, inputs)[0][0].mean(axis=0)
        vectors.append(vector / numpy.linalg.norm(vector))
    return numpy.array(vectors)
