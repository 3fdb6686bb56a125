"""Where cached files live, and how any file is written whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from labelnoise.hashing import file_sha256, fingerprint


def cache_dir(*parts: str) -> Path:
    """A folder of the cache, created on demand. `BENCH_CACHE` moves the whole cache."""
    root = os.environ.get("BENCH_CACHE") or platformdirs.user_cache_dir("labelnoise")
    folder = Path(root).expanduser().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A scratch path to write to, which replaces `target` only if the block ends well."""
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def remembered_sha256(path: Path) -> str:
    """Hashes a large file once, and again only when it changes."""
    status = path.stat()
    note = cache_dir("checksums") / fingerprint(str(path.resolve()), status.st_size, status.st_mtime_ns)
    with suppress(OSError, ValueError):
        if len(digest := bytes.fromhex(note.read_text(encoding="utf-8"))) == 32:
            return digest.hex()
    checksum = file_sha256(path)
    with atomic_path(note) as scratch:
        scratch.write_text(checksum, encoding="utf-8")
    return checksum
