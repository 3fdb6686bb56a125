import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelnoise.errors import UserError
from labelnoise.noise.catalogue import BUILT_IN
from labelnoise.noise.matrices import Pairflip
from labelnoise.noise.names import normal_name
from labelnoise.noise.spec import canonical


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("sym", "symmetric"),
        (" sym + asym ", "pairflip+symmetric"),
        ("0.5*sym+.5*asym", "pairflip+symmetric"),
        ("0.2*sym+0.5*asym+0.3*idn", "0.3*idn+0.5*pairflip+0.2*symmetric"),
        ("20 * sym + 80 * mine", "0.8*mine+0.2*symmetric"),
        ("sym+symmetric+idn", "0.3333*idn+0.6667*symmetric"),
        ("0.33*a+0.33*b+0.33*c", "a+b+c"),
        ("0.4*idn", "idn"),
    ],
)
def test_a_noise_has_one_spelling(text, name):
    assert normal_name(text) == name


@given(st.lists(st.tuples(st.integers(1, 999), st.sampled_from(["a", "b", "c", "d-2", "sym"])), min_size=1, max_size=7))
def test_a_normal_name_parses_back_to_itself(terms):
    name = normal_name("+".join(f"{weight}*{kind}" for weight, kind in terms))
    assert normal_name(name) == name


@pytest.mark.parametrize(
    ("classes", "one", "other"),
    [
        (4, ("sym+asym", 0.3), ("0.5*pairflip+0.5*symmetric", 0.1 + 0.2)),
        (4, ("idn", 0), ("none", 0.4)),
        (4, ("given", 0.2), ("given", 0)),
        (2, ("pairflip+random", 0.3), ("symmetric", 0.3)),
        (2, ("0.2*sym+0.5*asym+0.3*idn", 0.3), ("0.3*idn+0.7*uniform", 0.3)),
    ],
)
def test_equal_cells_have_equal_specs(make_dataset, classes, one, other):
    dataset = make_dataset(classes=classes)
    spec = canonical(*one, dataset, BUILT_IN)
    assert len({spec, canonical(*other, dataset, BUILT_IN), canonical(spec.name, spec.rate, dataset, BUILT_IN)}) == 1


def test_kind_weights_rate_and_version_all_change_the_identity(make_dataset):
    dataset, newer = make_dataset(), Pairflip()
    newer.version = 2
    cells = [("none", 0), ("given", 0), ("asym", 0.2), ("asym", 0.3), ("sym+asym", 0.2), ("1*sym+2*asym", 0.2)]
    specs = [canonical(*cell, dataset, BUILT_IN) for cell in cells]
    specs.append(canonical("asym", 0.2, dataset, BUILT_IN | {"pairflip": newer}))
    assert len({spec.identity for spec in specs}) == len(specs)


def test_only_idn_at_a_positive_rate_needs_a_teacher(make_dataset):
    cells = [("idn", 0.2), ("idn+sym", 0.2), ("idn", 0), ("sym", 0.2)]
    assert [canonical(*cell, make_dataset(), BUILT_IN).needs_teacher for cell in cells] == [True, True, False, False]


@pytest.mark.parametrize(
    ("text", "rate", "message"),
    [
        ("symetric", 0.2, "Did you mean 'symmetric'"),
        ("symetric", 0, "Unknown noise"),
        ("sym", 40, "For 40%, write 0.4"),
        ("sym", -0.1, "from 0 to 1"),
        ("sym", float("nan"), "from 0 to 1"),
        ("", 0.2, "Cannot read"),
        ("sym+", 0.2, "Cannot read"),
        ("sym*0.5+idn*0.5", 0.2, "Cannot read"),
        ("-1*sym+2*idn", 0.2, "positive weights"),
        ("0.3*sym+idn", 0.2, "every term"),
        ("0*sym+1*idn", 0.2, "weight of 0"),
        ("0.000001*sym+1*idn", 0.2, "weight of 'symmetric'"),
        ("given+sym", 0.2, "on its own"),
        ("none+sym", 0.2, "on its own"),
        ("white", 1, "at most 0.95"),
        ("intrinsic", 0.1, "bench data golden"),
    ],
)
def test_a_cell_that_cannot_run_is_refused(make_dataset, text, rate, message):
    with pytest.raises(UserError, match=message):
        canonical(text, rate, make_dataset(), BUILT_IN)


def test_every_built_in_kind_has_a_description_and_a_version():
    assert all(kind.description.endswith(".") and kind.version for kind in BUILT_IN.values())


def test_planning_noise_imports_neither_torch_nor_pandas():
    code = "import sys, labelnoise.noise.apply, labelnoise.noise.user; print({'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
