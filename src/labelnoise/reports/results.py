"""What every report is made of: one `Result` for each run that was asked for, finished or not."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from labelnoise.errors import UserError
from labelnoise.grouping import group
from labelnoise.reports.measures import LAST, SELECTED, Measure

BASELINE = "ce"
RECIPE_KEYS = frozenset({"epochs", "lr", "batch_size", "optimizer", "max_length", "precision", "validation"})
REAL_NOISE = frozenset({"given", "intrinsic"})

Status = Literal["done", "failed", "missing", "outdated"]
Key = TypeVar("Key", bound=Hashable)


class Condition(NamedTuple):
    """A kind of noise at a rate: one column of a table."""

    noise: str
    rate: float

    @property
    def kind(self) -> str:
        return "clean" if self.noise == "none" else self.noise

    @property
    def level(self) -> str:
        return percent(self.rate) if self.rate else ""

    def __str__(self) -> str:
        return f"{self.kind} {self.level}".strip()


class Setting(NamedTuple):
    """Where methods meet on equal terms: the same rows, labels and backbone for each seed."""

    dataset: str
    setup: str
    condition: Condition


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a finished run adds to its cell."""

    scores: dict[str, float]
    """By the name of the measure. A measure that does not apply is absent."""
    val_acc: float | None
    """The peak of the noisy-validation curve. Loaded only where the method has several variants."""
    actual_rate: float | None
    oracle: tuple[str, ...]
    caveats: tuple[str, ...]
    seconds: float
    device: str
    machine: str
    """The name of the GPU or the processor that did the training."""
    model: str
    params: str
    """JSON, as is `confusion`. Few reports need them, so they stay unparsed."""
    confusion: str | None


@dataclass(frozen=True, slots=True)
class Result:
    run_id: str
    setting: Setting
    asked: Condition
    """The condition under the name that the grid gave it. Several may share one `setting`."""
    backbone: str
    method: str
    variant: str
    seed: int
    entrant: str
    """The row's label: the method, with the settings that tell it from the other rows."""
    baseline: str
    """The entrant that its gain is measured against."""
    identifiable: bool
    status: Status
    outcome: Outcome | None
    tuned: bool = False

    @property
    def family(self) -> str:
        return "real" if self.setting.condition.noise in REAL_NOISE else "synthetic"

    def score(self, measure: Measure) -> float | None:
        return self.outcome.scores.get(measure.name) if self.outcome else None


def in_order(conditions: Collection[Condition]) -> list[Condition]:
    """Clean first, then each kind of noise where it first appears, by rate."""
    kinds = list(dict.fromkeys(["none", *(condition.noise for condition in conditions)]))
    return sorted(set(conditions), key=lambda condition: (kinds.index(condition.noise), condition.rate))


def outcomes(results: Iterable[Result]) -> list[Outcome]:
    return [result.outcome for result in results if result.outcome]


def oracle(results: Iterable[Result]) -> list[str]:
    return sorted({told for outcome in outcomes(results) for told in outcome.oracle})


def machines(results: Iterable[Result]) -> list[str]:
    return sorted({outcome.machine for outcome in outcomes(results)})


def caveats(results: Iterable[Result]) -> list[str]:
    """A caveat that holds for only some of the methods names them."""
    seen = dict.fromkeys((result.entrant, result.outcome.caveats) for result in results if result.outcome)
    everyone = {method for method, _ in seen}
    holders: dict[str, set[str]] = defaultdict(set)
    for method, phrases in seen:
        for phrase in phrases:
            holders[phrase].add(method)
    return [label(phrase, [] if methods == everyone else sorted(methods)) for phrase, methods in holders.items()]


def distinct(results: Iterable[Result]) -> list[Result]:
    """Without the repeats that come from asking for one run under several names."""
    return list({(result.run_id, result.entrant): result for result in results}.values())


def by_seed(results: Iterable[Result], measure: Measure) -> dict[int, float]:
    return {result.seed: score for result in results if (score := result.score(measure)) is not None}


def default_measure(results: Iterable[Result]) -> Measure:
    """Selected where there is validation, else Last. Never Best."""
    return SELECTED if all(SELECTED.name in outcome.scores for outcome in outcomes(results)) else LAST


def check_measures(results: Sequence[Result], measures: Iterable[Measure]) -> None:
    for measure in measures:
        if all(result.score(measure) is None for result in results):
            raise UserError(f"None of these runs has the measure '{measure.name}': {measure.meaning}. Choose another.")


def expected(results: Sequence[Result], key: Callable[[Result], Key]) -> list[Key]:
    """The keys that at least half of the methods were asked for. A stray run must not make the rest incomplete."""
    methods = len({result.method for result in results})
    return [slot for slot, runs in group(results, key).items() if 2 * len({run.method for run in runs}) >= methods]


def changes(variant: str) -> list[str]:
    """The `key=value` parts of a variant. A value may hold commas of its own."""
    return re.split(r", (?=[\w.]+=)", variant) if variant else []


def changed_key(change: str) -> str:
    return change.partition("=")[0]


def recipe_changes(variant: str) -> list[str]:
    return [change for change in changes(variant) if changed_key(change) in RECIPE_KEYS]


def percent(rate: float) -> str:
    return f"{rate * 100:g}%"


def label(name: str, details: Iterable[str]) -> str:
    text = ", ".join(details)
    return f"{name} ({text})" if text else name


def command(results: Sequence[Result]) -> str:
    """The command that trains these seeds of one entrant in one setting, quoted for a POSIX shell."""
    first = results[0]
    noise, rate = first.setting.condition
    words = ["bench", "run", "--dataset", first.setting.dataset, "--backbone", first.backbone]
    words += ["--method", first.method, "--noise", noise, *(["--rate", f"{rate:g}"] if rate else [])]
    for seed in sorted({result.seed for result in results}):
        words += ["--seed", str(seed)]
    for change in changes(first.variant):
        words += ["--set", change if changed_key(change) in RECIPE_KEYS else f"{first.method}.{change}"]
    return shlex.join(words)
