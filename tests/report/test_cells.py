import pytest

from recommender.report.cells import figure


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0.93128, "0.9313"),
        (0.0, "0.0000"),
        (-4.25, "-4.2500"),
        (23.45678, "23.457"),
        (123456.7, "123,457"),
        (0.0000123, "1.2e-05"),
        (float("nan"), ""),
    ],
)
def test_a_figure_keeps_its_meaning_on_any_scale(value, shown):
    assert figure(value) == shown
