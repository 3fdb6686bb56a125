"""The names of noises and mixtures, such as `0.2*symmetric+0.8*idn`."""

import re
from collections.abc import Iterable
from fractions import Fraction

from labelnoise.errors import UserError

ALIASES = {"sym": "symmetric", "asym": "pairflip"}
KIND = re.compile(r"[^\W\d][\w.-]*")

_TERM = re.compile(rf"\s*(?:(\d+\.?\d*|\.\d+)\s*\*\s*)?({KIND.pattern})\s*")
_STEPS = 10_000

Weights = dict[str, Fraction]


def normal_name(text: str) -> str:
    """The one spelling of a noise: aliases resolved, terms sorted, and weights that sum to 1."""
    return spell(parse(text))


def parse(text: str) -> Weights:
    terms = []
    for part in text.split("+"):
        match = _TERM.fullmatch(part)
        if not match:
            raise UserError(
                f"Cannot read the noise '{text}'. Write a name, an even mixture such as symmetric+pairflip, "
                "or one with positive weights such as 0.2*symmetric+0.8*idn."
            )
        terms.append((ALIASES.get(match[2], match[2]), Fraction(match[1]) if match[1] else None))
    if len({weight is None for _, weight in terms}) > 1:
        raise UserError(f"Only some terms of the noise '{text}' have a weight. Give one to every term, or to none.")
    if any(weight == 0 for _, weight in terms):
        raise UserError(f"The noise '{text}' has a weight of 0. Leave that term out.")
    return merge((name, weight or Fraction(1)) for name, weight in terms)


def merge(terms: Iterable[tuple[str, Fraction]]) -> Weights:
    """Sorted, distinct terms whose weights sum to exactly 1, and are either equal or have four decimals."""
    totals: Weights = {}
    for name, weight in sorted(terms):
        totals[name] = totals.get(name, Fraction(0)) + weight
    whole = sum(totals.values())
    exact = {name: weight / whole * _STEPS for name, weight in totals.items()}
    steps = {name: int(value) for name, value in exact.items()}
    # Largest remainders round up, so that the spelt weights sum to 1 and parse back unchanged.
    for name in sorted(steps, key=lambda name: steps[name] - exact[name])[: _STEPS - sum(steps.values())]:
        steps[name] += 1
    if max(steps.values()) - min(steps.values()) <= 1:
        return dict.fromkeys(steps, Fraction(1, len(steps)))
    for name, count in steps.items():
        if not count:
            raise UserError(f"The weight of '{name}' is under {1 / _STEPS} of its mixture. Raise it, or leave it out.")
    return {name: Fraction(count, _STEPS) for name, count in steps.items()}


def spell(weights: Weights) -> str:
    if len(set(weights.values())) == 1:
        return "+".join(weights)
    return "+".join(f"{float(weight):g}*{name}" for name, weight in weights.items())
