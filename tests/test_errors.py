import pytest

from labelnoise.errors import unknown_name


@pytest.mark.parametrize(("typed", "meant"), [("DESK", "DESC"), ("desc", "DESC"), ("ELR", "elr")])
def test_the_nearest_name_is_found_whatever_the_case(typed, meant):
    assert f"Did you mean '{meant}'?" in str(unknown_name("class", typed, ["DESC", "ENTY", "elr"]))
