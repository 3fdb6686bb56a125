"""Loads users' methods, noises and backbones, and identifies them by their source.

A plug-in file runs from the text that was hashed. A worker therefore trains with the planned code even if the file is
edited meanwhile, or is on another machine.
"""

import ast
import importlib
import importlib.abc
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from labelnoise.errors import UserError
from labelnoise.hashing import fingerprint

ENTRY_POINTS = "labelnoise.plugins"


@dataclass(frozen=True)
class Source:
    path: Path
    text: str


@dataclass(frozen=True)
class Plugin:
    module: str
    sources: dict[str, Source] | None = None
    """The file and its local imports, by module name. An installed package has none, and is imported as usual."""

    def load(self) -> ModuleType:
        sources = self.sources or _installed_sources(self.module)
        if self.sources:
            _FINDER.serve(self.sources)
        try:
            module = importlib.import_module(self.module)
        except Exception as error:
            paths = {str(source.path) for source in sources.values()}
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in paths]
            place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else self.module
            raise UserError(f"A plug-in failed to load ({place}): {type(error).__name__}: {error}") from error
        for home in {cls.__module__ for cls in named_subclasses(module, object)}:
            source_hash = _source_hash(self.sources or _installed_sources(home))
            if vars(sys.modules[home]).setdefault("__source_hash__", source_hash) != source_hash:
                raise UserError(f"The plug-in {home} has changed since it was imported. Restart Python to use it.")
        return module


def find_plugins(files: Sequence[Path]) -> list[Plugin]:
    """Those of installed packages, then the given files."""
    plugins = [Plugin(module) for module in sorted({point.module for point in entry_points(group=ENTRY_POINTS)})]
    for path in dict.fromkeys(files):
        if not path.is_file():
            raise UserError(f"The plug-in {path} does not exist. Paths in `plugins` are relative to the settings file.")
        # Under its own name, a file called random.py would replace a module that others need.
        name = f"labelnoise_plugin_{fingerprint(str(path))}"
        plugins.append(Plugin(name, _with_local_imports(name, path, path.parent)))
    return plugins


def named_subclasses(module: ModuleType, base: type) -> list[Any]:
    """The subclasses with a `name` of their own that the module defines, or takes from its own package."""
    package = module.__name__.partition(".")[0]
    classes = [
        cls for _, cls in inspect.getmembers(module, inspect.isclass) if cls.__module__.partition(".")[0] == package
    ]
    return [cls for cls in classes if issubclass(cls, base) and "name" in vars(cls)]


def version_of(cls: type) -> str:
    """The declared version, else a hash of the source; then the versions of the classes that it builds on."""
    versions = [str(vars(base)["version"]) for base in cls.__mro__ if vars(base).get("version") is not None]
    if vars(cls).get("version") is None:
        versions.insert(0, getattr(sys.modules.get(cls.__module__), "__source_hash__", "unversioned"))
    return "+".join(versions)


def _source_hash(sources: dict[str, Source]) -> str:
    """Of the syntax trees, so that comments and layout do not count."""
    return fingerprint(sorted(ast.unparse(_parse(source)) for source in sources.values()))


def _installed_sources(module: str) -> dict[str, Source]:
    try:
        spec = importlib.util.find_spec(module)
    except ImportError:
        spec = None
    if spec is None or spec.origin is None:
        raise UserError(f"The plug-in module {module} cannot be found. Install its package on every machine.")
    path = Path(spec.origin)
    root = path.parents[module.count(".") + (path.name == "__init__.py")]
    return _with_local_imports(module, path, root, package=module.partition(".")[0])


def _with_local_imports(name: str, path: Path, root: Path, package: str | None = None) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    waiting = {name: path}
    while waiting:
        name, path = waiting.popitem()
        sources[name] = _read(path)
        for imported in _imports(name, sources[name]):
            stem = root.joinpath(*imported.split("."))
            files = [file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()]
            if files and imported not in sources and package in (None, imported.partition(".")[0]):
                waiting[imported] = files[0]
    return sources


def _read(path: Path) -> Source:
    try:
        return Source(path, importlib.util.decode_source(path.read_bytes()))
    except (SyntaxError, UnicodeError) as error:
        raise UserError(f"The plug-in {path} is not Python source in UTF-8: {error}") from error


def _parse(source: Source) -> ast.Module:
    try:
        return ast.parse(source.text)
    except SyntaxError as error:
        raise UserError(f"The plug-in {source.path} has a syntax error on line {error.lineno}: {error.msg}.") from error


def _imports(name: str, source: Source) -> Iterator[str]:
    """Every module that the source may import, with the packages above it."""
    package = name.split(".") if source.path.name == "__init__.py" else name.split(".")[:-1]
    for node in ast.walk(_parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = []
            if isinstance(node, ast.ImportFrom):
                prefix = package[: len(package) + 1 - node.level] if node.level else []
                prefix += node.module.split(".") if node.module else []
            for alias in node.names:
                parts = prefix + alias.name.split(".")
                yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports from memory. It is asked last at the top level, so a local folder cannot shadow an installed package."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}

    def serve(self, sources: dict[str, Source]) -> None:
        if self not in sys.meta_path:
            sys.meta_path.append(self)
        self.sources |= sources
        # A notebook may load a plug-in again after an edit.
        for name, source in sources.items():
            loaded = getattr(sys.modules.get(name), "__spec__", None)
            if loaded and (loaded.loader is self or loaded.origin == str(source.path)):
                del sys.modules[name]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in self.sources)
        return ModuleSpec(name, self, is_package=is_package) if is_package or name in self.sources else None

    def exec_module(self, module: ModuleType) -> None:
        if source := self.sources.get(module.__name__):
            module.__file__ = str(source.path)
            exec(compile(source.text, source.path, "exec"), vars(module))


_FINDER = _Finder()
