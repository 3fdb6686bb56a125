"""The cache of text vectors. It is kept in chunks, so that an interrupted pass loses seconds and not hours."""

import logging
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from labelnoise.backbones.devices import torch_threads
from labelnoise.files import atomic_path, cache_dir
from labelnoise.hashing import fingerprint

logger = logging.getLogger(__name__)

CHUNK = 512
_SECONDS_BETWEEN_LINES = 20


def cached_vectors(texts: Sequence[str], key: str, embed: Callable[[list[str]], Tensor]) -> Tensor:
    """`embed(texts)`, computed once for each `key` by whichever process gets there first."""
    folder = cache_dir("features", key)

    def vectors_from(start: int) -> Tensor:
        chunk = list(texts[start : start + CHUNK])
        path = folder / f"{fingerprint(chunk)}.safetensors"
        if (vectors := _read(path)) is None:
            with FileLock(path.with_suffix(".lock")):
                if (vectors := _read(path)) is None:
                    vectors = embed(chunk)
                    with atomic_path(path) as scratch:
                        scratch.write_bytes(save({"vectors": vectors, "crc": _crc(vectors)}))
        return vectors

    # One thread for each chunk: a product split over threads would make the last digits depend on their number.
    pool = ThreadPoolExecutor(torch.get_num_threads(), initializer=torch.set_num_threads, initargs=(1,))
    parts, reported = [], time.monotonic()
    with torch_threads(1), pool:
        for vectors in pool.map(vectors_from, range(0, len(texts), CHUNK)):
            parts.append(vectors)
            if time.monotonic() - reported > _SECONDS_BETWEEN_LINES:
                logger.info("Encoded %s of %s texts (done once, then cached)", sum(map(len, parts)), len(texts))
                reported = time.monotonic()
    return torch.cat(parts)


def _crc(vectors: Tensor) -> Tensor:
    return torch.tensor(zlib.crc32(vectors.numpy().tobytes()))


def _read(path: Path) -> Tensor | None:
    try:
        saved = load(path.read_bytes())
        if saved["crc"] == _crc(saved["vectors"]):
            return saved["vectors"]
    except FileNotFoundError:
        return None
    except (SafetensorError, KeyError):
        pass
    logger.debug("The cached features in %s are damaged, and will be computed again", path)
    return None
