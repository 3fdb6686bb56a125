"""The built-in methods: every named class in this folder."""

import importlib
import pkgutil

from labelnoise import methods
from labelnoise.methods.toolkit.base import Method
from labelnoise.plugins import named_subclasses

_MODULES = [
    importlib.import_module(f"{methods.__name__}.{module.name}")
    for module in pkgutil.iter_modules(methods.__path__)
    if not module.ispkg and module.name != "catalogue"
]

BUILT_IN: dict[str, type[Method]] = dict(
    sorted((method.name, method) for module in _MODULES for method in named_subclasses(module, Method))
)
