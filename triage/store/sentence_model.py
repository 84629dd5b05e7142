"""A sentence model run through onnxruntime. It needs the `embeddings` extra."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from triage.errors import TriageError
from triage.files import sha256_of
from triage.store.database import Array

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")  # the first found
TOKENIZER = "tokenizer.json"
MOST_TOKENS = 256
_NEEDS = f"A model needs {TOKENIZER}, and model.onnx or onnx/model.onnx."


class SentenceModel:
    """From a folder, or else from Hugging Face, which is asked only for files that are not here yet."""

    def __init__(self, name: str) -> None:
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            import tokenizers
        except ImportError:
            raise TriageError("A sentence model needs an extra: pip install '.[embeddings]' in the checkout") from None
        tokenizer, weights = _file(name, [TOKENIZER]), _file(name, WEIGHTS)
        self.digest = hashlib.sha256((sha256_of(tokenizer) + sha256_of(weights)).encode()).hexdigest()
        self._truncation = tokenizers.Truncation(MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts are spread over the cores instead
        options.log_severity_level = 4
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer).compile()
            self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # both libraries raise bare ones
            raise TriageError(f"The model {name} cannot be loaded: {str(error).splitlines()[0]}") from None

    def vector(self, text: str) -> Array:
        """The mean of its tokens' vectors. In a batch, a quantised model would let texts alter each other's."""
        tokens = np.array([self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids], np.int64)
        given = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        wanted = [one.name for one in self._session.get_inputs()]
        if not given.keys() >= set(wanted):
            raise TriageError(f"This is no sentence model: it takes {', '.join(wanted)}.")
        found = self._session.run(None, {name: given[name] for name in wanted})[0][0]
        return np.asarray(found.mean(axis=0) if found.ndim == 2 else found)


def _file(model: str, names: Sequence[str]) -> Path:
    """The first of some files that a model has."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError

    if (folder := Path(model).expanduser()).is_dir():
        if found := next((folder / name for name in names if (folder / name).is_file()), None):
            return found
        raise TriageError(f"The folder {model} has no {names[-1]}. {_NEEDS}")
    try:
        for name in names:
            if isinstance(kept := try_to_load_from_cache(model, name), str):
                return Path(kept)
        for name in names:
            with suppress(EntryNotFoundError):
                return Path(hf_hub_download(model, name))
    except (HFValidationError, HfHubHTTPError):
        pass
    raise TriageError(f"{model} is no folder, and Hugging Face cannot be reached or has no such model. {_NEEDS}")
