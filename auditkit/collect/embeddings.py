"""The small embedding model that the hybrid ranker uses."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from auditkit.analysis.routing import Embedder
from auditkit.model.data import AuditError, one_of

MODEL = "Xenova/all-MiniLM-L6-v2"


_MOST_TOKENS = 256  # what the model was made for


@cache
def _loaded(model: str) -> Embedder:
    import numpy
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    def fetch(name: str) -> str:
        return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)

    try:
        tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
        session = onnxruntime.InferenceSession(fetch("onnx/model_quantized.onnx"))
    except Exception as error:
        raise AuditError(
            f"The model {model} could not be loaded ({type(error).__name__}). Point AUDITKIT_MODEL at a folder with "
            "tokenizer.json and onnx/model_quantized.onnx, or choose the ranker bm25."
        ) from None

    tokenizer.padding = tokenizer.truncation = None
    encode = tokenizer.compile().encode

    @cache
    def embed(text: str) -> object:
        ids = numpy.array([encode(text[:2000]).ids[:_MOST_TOKENS]], dtype="int64")
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        vector = session.run(None, {i.name: inputs[i.name] for i in session.get_inputs()})[0][0].mean(axis=0)
        return vector / numpy.linalg.norm(vector)

    return embed


def embedder(ranker: str = "") -> Embedder | None:
    """What a ranker needs: nothing for bm25. By default it is hybrid, if that is installed."""
    installed = all(find_spec(package) for package in ("onnxruntime", "tokenizers", "huggingface_hub"))
    if ranker == "hybrid" and not installed:
        raise AuditError("The hybrid ranker needs the extra `embeddings`. Install it, or choose bm25.")
    chosen = one_of("ranker", ranker or ("hybrid" if installed else "bm25"), ("bm25", "hybrid"))
    return _loaded(os.environ.get("AUDITKIT_MODEL", MODEL)) if chosen == "hybrid" else None
