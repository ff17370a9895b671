"""Turns texts into vectors of length 1: from their letters, or with a small model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from evalhouse.core.errors import EvalhouseError

Vectors = Any
"""A row per text. Those of letters are a sparse matrix, and a model's an array."""
Embed = Callable[[Sequence[str]], Vectors]

_FEATURES = 2**15
_MODEL_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MOST_TOKENS = 128


def count_letters(texts: Sequence[str]) -> Vectors:
    """Which runs of 3 to 5 letters each text has. They are hashed, so no vocabulary is kept."""
    vectorizer = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=(3, 5),
        n_features=_FEATURES,
        binary=True,
        norm=None,
        alternate_sign=False,
        dtype=np.float32,
    )
    return vectorizer.transform(texts)


def weights_of(texts: Sequence[str]) -> list[float]:
    """Each feature's inverse document frequency. One in under three texts counts as unseen."""
    seen = np.asarray(count_letters(texts).sum(axis=0)).ravel()
    return list(1 + np.log((1 + len(texts)) / (1 + np.where(seen < 3, 0, seen))))


def by_letters(weights: Sequence[float]) -> Embed:
    row = np.asarray(weights, np.float32)
    return lambda texts: normalize(count_letters(texts).multiply(row).tocsr())


def by_model(name: str, root: Path) -> Embed:
    """The mean of the tokens' vectors, from a folder of the workspace or else from Hugging Face."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer, Truncation

    try:
        folder = root / name
        model, vocabulary = (
            str(folder / each) if folder.is_dir() else hf_hub_download(name, each)
            for each in _MODEL_FILES
        )
        session, tokenizer = InferenceSession(model), Tokenizer.from_file(vocabulary).compile()
    except Exception as error:  # the three libraries share no narrower kind
        raise EvalhouseError(
            f"evalhouse.yml: cannot load topics.model '{name}'. It must be a folder, or a model on "
            f"Hugging Face, with {' and '.join(_MODEL_FILES)}. {error}"
        ) from None
    wanted = [each.name for each in session.get_inputs()]

    # One text at a time: a quantised model scales a batch as a whole, so others would change it.
    def vector(text: str) -> Vectors:
        tokens = tokenizer.encode(text, padding=None, truncation=Truncation(_MOST_TOKENS))
        ids = np.array([tokens.ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return session.run(None, {each: given[each] for each in wanted})[0][0].mean(axis=0)

    def embed(texts: Sequence[str]) -> Vectors:
        vectors = {text: vector(text) for text in set(texts)}
        return normalize(np.stack([vectors[text] for text in texts]))

    return embed
