"""The audit's folder. A file in it is replaced only if an audit wrote it and nobody has changed it since."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from labelnoise.audit.shell import quoted
from labelnoise.errors import UserError
from labelnoise.files import atomic_path
from labelnoise.hashing import file_sha256

SHEET = "review.csv"
WORKBOOK = "review.xlsx"
REPORT = "report.html"
RECORD = "audit.json"
CLEANED = "cleaned.csv"
MODEL = "model"

_MANIFEST = ".labelnoise-audit.json"
_DIGESTS = TypeAdapter(dict[str, list[str]])


class Folder:
    def __init__(self, path: Path, inputs: Iterable[Path], own: Collection[str] = ()) -> None:
        """`inputs` are never written to, even if an earlier audit made them.

        `own` are known to be an audit's without the manifest, which is hidden and so is easily left behind in a copy.
        """
        self.path, self._inputs, self._own = path, list(inputs), own

    def check_free(self, *names: str) -> None:
        """Called before the slow work too, so that none of it is lost."""
        if not next(folder for folder in (self.path, *self.path.parents) if folder.exists()).is_dir():
            raise UserError(f"{self.path} cannot be a folder, as a file is in the way. Choose another --out.")
        written = self._written()
        for name in names:
            path = self.path / name
            if not path.exists():
                continue
            if any(source.exists() and path.samefile(source) for source in self._inputs):
                raise UserError(f"The audit would write over its input, {path}. Choose another --out.")
            if name in self._own and name not in written:
                continue
            if not path.is_file() or file_sha256(path) not in written.get(name, ()):
                why = "has been edited" if name in written else "was not written by an audit"
                use = f" To apply it, add --reviewed {quoted(path)}." if name in (SHEET, WORKBOOK) else ""
                raise UserError(
                    f"{path} {why}, and is never overwritten.{use} To go on, move it or choose another --out."
                )

    def edited(self, *names: str) -> list[Path]:
        """Those of the files that an audit wrote and somebody has changed."""
        written = self._written()
        paths = (self.path / name for name in names if name in written)
        return [path for path in paths if path.is_file() and file_sha256(path) not in written[path.name]]

    def write(self, files: dict[str, bytes]) -> None:
        self.check_free(*files)
        self.path.mkdir(parents=True, exist_ok=True)
        before = self._written()
        new = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
        # Both versions are claimed first, so that an interruption leaves no file that looks edited.
        self._replace(_MANIFEST, _DIGESTS.dump_json(before | {name: before.get(name, []) + new[name] for name in new}))
        for name, content in files.items():
            self._replace(name, content)
        self._replace(_MANIFEST, _DIGESTS.dump_json(before | new, indent=1))

    def _written(self) -> dict[str, list[str]]:
        try:
            return _DIGESTS.validate_json((self.path / _MANIFEST).read_bytes())
        except (FileNotFoundError, ValidationError):
            return {}

    def _replace(self, name: str, content: bytes) -> None:
        try:
            with atomic_path(self.path / name) as scratch:
                scratch.write_bytes(content)
        except OSError as error:
            raise UserError(
                f"Could not write {self.path / name}: {error.strerror or error}. Check the free space, and that no "
                "program has the file open."
            ) from error
