"""Finds, identifies and loads Hugging Face models."""

import logging
from abc import ABC
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import torch
from pydantic import Field, JsonValue

from labelnoise.backbones.base import Backbone
from labelnoise.backbones.inputs import Tokens
from labelnoise.errors import UserError, first_line
from labelnoise.files import remembered_sha256
from labelnoise.hashing import fingerprint

logger = logging.getLogger(__name__)

MINILM = {
    "en": "sentence-transformers/all-MiniLM-L6-v2",
    "other": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
BERT = {
    "en": "google-bert/bert-base-uncased",
    "zh": "google-bert/bert-base-chinese",
    "other": "google-bert/bert-base-multilingual-cased",
}

# Where a model comes in several formats, the first pattern that matches is the one that transformers loads.
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
_VOCABULARIES = ["tokenizer.json", "vocab.*", "*.model"]


class PretrainedBackbone(Backbone, ABC):
    default_models: ClassVar[dict[str, str]] = MINILM

    model: str | None = Field(default=None, description="a hub name or a folder; by default one for the language")

    @property
    def source(self) -> str:
        return self.model or self.default_models.get(self.language, self.default_models["other"])

    @property
    def model_name(self) -> str:
        return Path(self.source).name if Path(self.source).is_absolute() else self.source

    def prepare(self, *texts: Sequence[str]) -> None:
        load_tokenizer(self.source)
        load_encoder(self.source)

    def parameters(self) -> dict[str, JsonValue]:
        return super().parameters() | {"model": model_checksum(self.source)}


def _first_match(folder: Path, patterns: list[str]) -> list[Path]:
    return next((files for pattern in patterns if (files := sorted(folder.glob(pattern)))), [])


def _missing_part(folder: Path) -> str | None:
    parts = {"config.json": ["config.json"], "weights": _WEIGHTS, "tokenizer": _VOCABULARIES}
    return next((part for part, patterns in parts.items() if not _first_match(folder, patterns)), None)


def model_folder(source: str) -> Path:
    """A model that is already on disk is used as it is, so that no run needs the network or changes under you."""
    if Path(source).is_absolute():
        folder = Path(source)
        if not folder.is_dir():
            raise UserError(f"The model folder {source} does not exist. Correct `model` in the settings.")
    else:
        folder = _cached_snapshot(source) or _download(source)
    if part := _missing_part(folder):
        raise UserError(f"The model {source} has no {part}. It needs the files that `save_pretrained` writes.")
    return folder


def _cached_snapshot(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # a malformed name, which the download then reports
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and not _missing_part(Path(config).parent):
            return Path(config).parent
    return None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    logger.info("Downloading the model %s", name)
    try:
        for weights in _WEIGHTS:
            wanted = [weights, "*.json", "*.txt", "*.model"]
            folder = Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns=["*/*"]))
            if _first_match(folder, _WEIGHTS):
                break
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise UserError(
            f"Could not get the model {name} from huggingface.co ({_cause(error)}). Check the name and the "
            "network. Offline, copy the Hugging Face cache from a machine that has run `bench fetch`, set `model` "
            "to a folder under [backbones.NAME], or use the backbone `bow`, which needs no model."
        ) from error
    return folder


def _cause(error: Exception) -> str:
    return first_line(error) or type(error).__name__


def model_checksum(source: str) -> str:
    folder = model_folder(source)
    patterns = (["config.json"], ["tokenizer_config.json"], _WEIGHTS, _VOCABULARIES)
    return fingerprint([remembered_sha256(file) for choices in patterns for file in _first_match(folder, choices)])


@contextmanager
def _loading(source: str) -> Iterator[Path]:
    from transformers.utils import logging as library

    folder = model_folder(source)
    # Loading an encoder always reports the pretraining head that it leaves behind, in every worker.
    verbosity = library.get_verbosity()
    library.set_verbosity_error()
    library.disable_progress_bar()
    try:
        yield folder
    except MemoryError:
        raise
    except Exception as error:
        raise UserError(
            f"Could not load the model {source} ({_cause(error)}). If its files are damaged, replace {folder}."
        ) from error
    finally:
        library.set_verbosity(verbosity)


def load_encoder(source: str) -> Any:
    """The pretrained weights, shared within the process: copy them before training."""
    return _encoder(source, model_checksum(source))


def load_tokenizer(source: str) -> Any:
    return _tokenizer(source, model_checksum(source))


@lru_cache(maxsize=1)
def _encoder(source: str, checksum: str) -> Any:
    """The checksum is only the cache's key, since a notebook can outlive the files."""
    from transformers import AutoModel

    # Loading draws random numbers, and a run must not depend on whether it was the first to need the model.
    with _loading(source) as folder, torch.random.fork_rng([]):
        encoder, report = AutoModel.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
        )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise UserError(f"The model {source} has no weights for {missing[0]}. Check that its config.json fits them.")
    if encoder.config.is_encoder_decoder:
        raise UserError(f"The model {source} is an encoder-decoder. Name an encoder such as BERT or RoBERTa.")
    return encoder.eval()


@lru_cache(maxsize=2)
def _tokenizer(source: str, checksum: str) -> Any:
    from transformers import AutoConfig, AutoTokenizer

    with _loading(source) as folder:
        # Left unset, transformers offers to run a folder's own code, and a saved model may be somebody else's.
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    # Two fewer than the table holds, because RoBERTa and its kin count positions from 2.
    positions = getattr(config, "max_position_embeddings", tokenizer.model_max_length) - 2
    tokenizer.model_max_length = min(tokenizer.model_max_length, positions)
    return tokenizer


def tokenize(source: str, texts: Sequence[str], max_length: int, for_encoder: bool = True) -> Tokens:
    """Ids that only look up word vectors get no special tokens, and are not bound by the model's length limit."""
    tokenizer = load_tokenizer(source)
    limit = min(max_length, tokenizer.model_max_length) if for_encoder else max_length
    ids: list[list[int]] = []
    # In slices, because the tokenizer keeps far more than the ids for each text that it is given.
    for start in range(0, len(texts), 2048):
        part = list(texts[start : start + 2048])
        ids += tokenizer(part, truncation=True, max_length=limit, add_special_tokens=for_encoder)["input_ids"]
    return Tokens.of(ids)
