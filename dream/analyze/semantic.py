"""Nominates notes that may say the same thing in other words. It settles nothing.

It needs the `semantic` extra and a small ONNX embedding model, which is only ever downloaded on request.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from dream.journal.state import State
from dream.store.markdown.note import note_of
from dream.store.store import Store
from dream.util import records
from dream.util.errors import DreamError
from dream.util.paths import cache_home
from dream.util.text import digest, one_line
from dream.util.words import is_foreign

MODEL = "Xenova/all-MiniLM-L6-v2"
_TOKENIZER, _WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"
_LONGEST_IN_TOKENS = 128
THRESHOLD = 0.55
"""Two notes are alike from this cosine up, as benchmarks/duplicates.py chooses it."""
_MOST_A_NOTE = 3


@dataclass
class Vectors:
    VERSION: ClassVar[int] = 1

    model: str = ""
    by_digest: dict[str, bytes] = field(default_factory=dict)
    """The vectors are little-endian 16-bit floats, and are kept for the store's present notes only."""


def notes_like(text: str, store: Store, state: State) -> list[str]:
    """Return the notes closest to the text first, or none without the model. Raise DreamError if it is damaged."""
    if not is_ready() or not _is_english(text) or not (notes := _texts(store)):
        return []
    scores = _vectors(list(notes.values()), state) @ embed([one_line(text)])[0]
    return [list(notes)[at] for at in _closest(scores)[:_MOST_A_NOTE]]


def alike_pairs(store: Store, state: State) -> list[tuple[str, str]]:
    """Return the pairs of notes that are alike, closest first."""
    if not is_ready() or not (notes := _texts(store)):
        return []
    paths, vectors, pairs = list(notes), _vectors(list(notes.values()), state), {}
    for own, scores in enumerate(vectors @ vectors.T):
        for other in [at for at in _closest(scores) if at != own][:_MOST_A_NOTE]:
            pairs[paths[min(own, other)], paths[max(own, other)]] = float(scores[other])
    return sorted(pairs, key=lambda pair: -pairs[pair])


def model_folder() -> Path:
    if named := os.environ.get("DREAM_SEMANTIC_MODEL"):
        return Path(named).expanduser()
    return cache_home() / MODEL.rpartition("/")[2]


def is_installed() -> bool:
    return all(find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub"))


def is_ready() -> bool:
    return all((model_folder() / name).is_file() for name in (_TOKENIZER, _WEIGHTS)) and is_installed()


def download() -> None:
    if not is_installed():
        hint = "Install dream again from its clone, as `.[semantic]`."
        raise DreamError("The `semantic` extra is not installed.", hint)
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
    """Return a matrix with one unit vector for each text."""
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


def _closest(scores: Any) -> list[int]:
    return sorted(map(int, (scores >= THRESHOLD).nonzero()[0]), key=lambda at: -scores[at])


def _texts(store: Store) -> dict[str, str]:
    texts = {path: one_line(note_of(store, path).live, 2_000) for path in store.own_notes()}
    return {path: text for path, text in texts.items() if _is_english(text)}


def _is_english(text: str) -> bool:
    """To this model, any two texts in another language look alike."""
    return bool(text.strip()) and not is_foreign(text)


def _vectors(texts: list[str], state: State) -> Any:
    import numpy

    weights = (model_folder() / _WEIGHTS).stat()
    path, model = state.vectors_path, f"{weights.st_size} {weights.st_mtime_ns}"
    try:
        saved = records.load(path, Vectors, "")
    except DreamError:
        saved = Vectors()
    known, keys = saved.by_digest if saved.model == model else {}, [digest(text, 16) for text in texts]
    if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        made = embed(list(new.values())).astype("<f2")
        known = known | {key: vector.tobytes() for key, vector in zip(new, made, strict=True)}
    if (present := Vectors(model, {key: known[key] for key in keys})) != saved:
        records.save(path, present)
    return numpy.array([numpy.frombuffer(known[key], "<f2") for key in keys], dtype=numpy.float32)
