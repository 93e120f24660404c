import pytest

from recommender import generation
from recommender.errors import RecommenderError
from recommender.generation.sizes import complete_sizes


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (1_000, 600, 40_000)),
        ({"users": 10, "items": 6}, (10, 6, 30)),
        ({"users": 10, "items": 6, "missing_share": 0.25}, (10, 6, 45)),
        ({"users": 2, "ratings": 1_000}, (2, 1_000, 1_000)),
        ({"items": 2, "ratings": 1_000}, (1_000, 2, 1_000)),
        ({"ratings": 10_000_000}, (69_624, 10_752, 10_000_000)),
    ],
)
def test_sizes_left_out_suit_the_others(given, expected):
    assert complete_sizes(**given) == expected


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda: complete_sizes(users=0), "users must be from 1"),
        (lambda: complete_sizes(ratings=10**12), "ratings must be from 1 to 2,000,000,000"),
        (lambda: complete_sizes(missing_share=30), "less than 1"),
        (lambda: complete_sizes(ratings=5, missing_share=0.5), "not both"),
        (lambda: generation.planted(3, 4, 13), "room for 12 ratings"),
        (lambda: generation.planted(3, 4, 5, seed=-1), "seed"),
        (lambda: generation.uniform(3, 4, 5, scale=(5, 1)), "from low to high"),
    ],
)
def test_an_impossible_request_is_refused(request_, message):
    with pytest.raises(RecommenderError, match=message):
        request_()
