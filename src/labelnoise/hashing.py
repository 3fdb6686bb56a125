"""Fingerprints and random streams that are the same on every machine."""

import hashlib
import json
from pathlib import Path

import numpy as np


def fingerprint(*parts: object) -> str:
    """Sixteen hex digits for JSON values and NumPy arrays. The order of a mapping's keys does not matter."""
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:16]


def _array_digest(value: object) -> object:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"cannot fingerprint a {type(value).__name__}")
    portable = value.astype("<f8" if value.dtype.kind == "f" else "<i8")
    return [value.shape, hashlib.sha256(portable.tobytes()).hexdigest()]


_ENCODER = json.JSONEncoder(sort_keys=True, default=_array_digest)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator of its own for each purpose, so that one part's draws never shift another's."""
    return np.random.Generator(np.random.PCG64(int(fingerprint(seed, purpose), 16)))
