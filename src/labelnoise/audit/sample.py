"""The random sample that a person checks, and the error rate that it gives."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from labelnoise.datasets.dataset import NO_CLASS, Labels
from labelnoise.datasets.splits import random_order
from labelnoise.hashing import random_stream

DEFAULT_SIZE = 100
_ALPHA = 0.05
_BIAS_ALPHA = 0.01


@dataclass(frozen=True)
class Rate:
    wrong: int
    of: int
    low: float
    high: float
    """With `low`, the exact (Clopper-Pearson) 95% interval."""

    @property
    def value(self) -> float:
        return self.wrong / self.of

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.wrong} of {self.of}; 95% interval {self.low:.1%} to {self.high:.1%})"


@dataclass(frozen=True)
class SampleResult:
    size: int
    checked: int
    rate: Rate | None
    """None where the checked rows cannot give one. `notes` then says why."""
    notes: tuple[str, ...]


def draw_sample(labels: Labels, size: int | None, seed: int) -> NDArray[np.bool_]:
    """Every labelled row has the same chance, whatever a model thinks of it. A larger sample holds a smaller one."""
    labelled = np.flatnonzero(labels != NO_CLASS)
    if size is None:
        size = min(DEFAULT_SIZE, max(10, len(labelled) // 5))
    sampled = np.zeros(len(labels), dtype=bool)
    sampled[labelled[random_order(len(labelled), random_stream(seed, "audit sample"))[:size]]] = True
    return sampled


def exact_rate(wrong: int, of: int) -> Rate:
    low, high = stats.binomtest(wrong, of).proportion_ci(1 - _ALPHA, "exact")
    return Rate(wrong, of, float(low), float(high))


def sample_result(suspicion: Mapping[int, float], is_wrong: Mapping[int, bool], blank: int) -> SampleResult:
    """`suspicion` has every sampled row, and `is_wrong` the checked ones. `blank` of the others have an empty cell."""
    size, checked, wrong = len(suspicion), len(is_wrong), sum(is_wrong.values())
    if not size:
        return SampleResult(0, 0, None, ("The audit drew no sample.",))
    if checked == size:
        return SampleResult(size, size, exact_rate(wrong, size), ())

    notes = [f"{size - checked} of the {size} sampled rows have no verdict, and do not count as right."]
    if checked == wrong and blank:
        # Someone who writes only corrections leaves the same sheet as someone who stopped early.
        notes.append(
            "No sampled row is marked as right. If you checked every one and left the right ones empty, add "
            f"--blank-is-right, which gives {exact_rate(wrong, wrong + blank)}. Otherwise fill in the rest."
        )
        return SampleResult(size, checked, None, tuple(notes))

    low, high = exact_rate(wrong, size).low, exact_rate(wrong + size - checked, size).high
    notes.append(f"Whatever they hold, the 95% interval will lie within {low:.1%} to {high:.1%}.")
    if not checked:
        return SampleResult(size, checked, None, tuple(notes))
    done = [suspicion[row] for row in is_wrong]
    left = [value for row, value in suspicion.items() if row not in is_wrong]
    are_the_top = len(done) < len(left) and min(done) > max(left)  # one or two are too few for the test
    # A few rows left out can shift the rate but little, however they were picked.
    if len(left) > size / 10 and (are_the_top or stats.mannwhitneyu(done, left).pvalue < _BIAS_ALPHA):
        notes.append(
            "The checked ones differ in suspicion from the rest, as when one works from the top of the sheet, so they "
            "are no random sample. Check the rest."
        )
        return SampleResult(size, checked, None, tuple(notes))
    if checked == wrong:
        notes.append(
            "No sampled row is marked as right, as when a sheet is cut down to its corrections. Give back the whole "
            "sheet."
        )
        return SampleResult(size, checked, None, tuple(notes))
    notes.append("The rate holds only if those rows are no more often wrong, or right, than the checked ones.")
    return SampleResult(size, checked, exact_rate(wrong, checked), tuple(notes))
