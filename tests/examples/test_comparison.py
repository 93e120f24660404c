import pandas as pd
import pytest

from recommender.examples.reproduction import EXAMPLES, reproduce
from recommender.examples.tables import table_path


@pytest.fixture(scope="module")
def lines():
    return {(line.example, line.quantity): line for example in EXAMPLES for line in reproduce(example)}


def test_every_published_figure_is_reproduced_to_its_digits(lines):
    published = pd.read_csv(table_path("published"), dtype=str)
    assert len(published) == 63
    assert [lines[key].reproduced for key in zip(published.example, published.quantity, strict=True)] == list(
        published.published
    )


@pytest.mark.parametrize(
    ("example", "quantity", "corrected"),
    [
        ("perfumes", "baseline RMSE / test", "1.769285"),
        ("critics", "mean of column averages", "3.934426"),
        ("critics", "by hand / Param / PitchPerfect2", "2.279859"),
        ("neighbors", "user-based by recommenderlab", "5.000000"),  # 4.5 + (0.5 × 1 + 0.5 × 0) ÷ (0.5 + 0.5)
    ],
)
def test_a_slip_is_named_and_corrected(lines, example, quantity, corrected):
    assert lines[example, quantity].note.startswith("Slip: ")
    assert lines[example, quantity].note.endswith(f"Corrected: {corrected}")


def test_the_best_factorization_gives_elena_star_trek(lines):
    assert lines["factors", "Frobenius norm / best of 10 fits"].reproduced == "0.7646"
    assert lines["factors", "recommendation / Elena"].reproduced == "Star Trek"
