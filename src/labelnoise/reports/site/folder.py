"""Writes the site into a folder that may also hold the user's own files."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from labelnoise.errors import UserError
from labelnoise.files import atomic_path

MANIFEST = ".labelnoise-site.json"
Digests = dict[str, list[str]]
"""For each file's path, the contents that this program has written there."""
_DIGESTS = TypeAdapter(Digests)


def publish(files: Mapping[str, str], out: Path) -> None:
    """Replaces or removes a file only if an earlier call wrote it and nobody has changed it since."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Name a folder for the leaderboard with --out.")
    contents = {name: text.encode("utf-8") for name, text in files.items()}
    new = {name: [_digest(content)] for name, content in contents.items()}
    old = _read_manifest(out)
    found = {name: _digest_at(out, name) for name in new | old}
    foreign = [name for name in new if found[name] not in (None, *new[name], *old.get(name, ()))]
    if foreign:
        others = f" (and {len(foreign) - 1} more)" if len(foreign) > 1 else ""
        raise UserError(
            f"The leaderboard would overwrite {out / foreign[0]}{others}, which it did not write or which was edited "
            "since. Nothing was changed. Move that away, or name another folder with `bench report --html --out DIR`."
        )

    # Both versions are claimed first, so that the next call can finish the work of an interrupted one.
    _write(out / MANIFEST, _DIGESTS.dump_json({name: old.get(name, []) + new.get(name, []) for name in found}))
    for name, content in contents.items():
        if found[name] not in new[name]:
            _write(out / name, content)
    for name in old.keys() - new.keys():
        if found[name] in old[name]:
            (out / name).unlink()
    _write(out / MANIFEST, _DIGESTS.dump_json(new, indent=1))


def _read_manifest(out: Path) -> Digests:
    try:
        return _DIGESTS.validate_json((out / MANIFEST).read_bytes())
    except FileNotFoundError:
        return {}
    except ValidationError as error:
        raise UserError(
            f"{out / MANIFEST} is damaged, so the leaderboard cannot tell its own files from yours. "
            "Remove the old leaderboard, or name another folder with `bench report --html --out DIR`."
        ) from error


def _digest(content: bytes) -> str:
    # Git may have changed the line ends of a site that is committed.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _digest_at(out: Path, name: str) -> str | None:
    """None for a free place. Anything but a plain file in the folder gets a value that matches no content."""
    path = out / name
    if path.resolve().parts != (*out.resolve().parts, *name.split("/")):
        return "a link, or a path that leaves the folder"
    if path.is_dir() or path.parent.is_file():
        return "not a file"
    return _digest(path.read_bytes()) if path.exists() else None


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)
