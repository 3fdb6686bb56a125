"""Turns pydantic's findings into one message for the user."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from labelnoise.errors import UserError, unknown_name

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], values: Mapping[str, Any], where: str) -> Model:
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        # A misspelt key often causes the other findings, so it comes first.
        findings = sorted(error.errors(), key=lambda finding: finding["type"] != "extra_forbidden")
        finding = findings[0]
        keys, known = _locate(model, finding["loc"])
        if finding["type"] == "extra_forbidden":
            place = " at " + ".".join(keys[:-1]) if keys[:-1] else ""
            raise UserError(f"In {where}{place}: {unknown_name('key', keys[-1], known)}") from error
        if finding["type"] == "missing":
            raise UserError(f"In {where}: {'.'.join(keys)} is missing. Add it.") from error
        # A union reports once for each of its members.
        reasons = [other["msg"] for other in findings if _locate(model, other["loc"])[0] == keys][:2]
        reason = ", or ".join(dict.fromkeys(text[0].lower() + text[1:] for text in reasons))
        value = "" if isinstance(finding["input"], dict) else f" = {finding['input']!r}"
        place = f"{'.'.join(keys)}{value}: " if keys else ""
        raise UserError(f"In {where}: {place}{reason.replace('value error, ', '').rstrip('.')}.") from error


def _locate(model: type[BaseModel], location: Sequence[str | int]) -> tuple[list[str], list[str]]:
    """The keys that lead to a finding, and those allowed beside the last of them."""
    keys: list[str] = []
    known: list[str] = []
    annotation: Any = model
    for step in location:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            known = list(annotation.model_fields)
            annotation = getattr(annotation.model_fields.get(str(step)), "annotation", None)
        elif getattr(annotation, "__origin__", None) in (dict, list):
            annotation = get_args(annotation)[-1]
        else:
            break
        if isinstance(step, str):
            keys.append(step)
    return keys, known
