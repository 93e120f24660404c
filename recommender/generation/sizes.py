"""The sizes that can be generated, and sensible ones for those that a user leaves out."""

from math import ceil

from recommender.errors import RecommenderError

_LIMITS = {"users": 20_000_000, "items": 5_000_000, "ratings": 2_000_000_000, "events": 2_000_000_000}
_DEFAULT_USERS, _DEFAULT_ITEMS, _DEFAULT_RATINGS_EACH = 1_000, 600, 40


def complete_sizes(
    users: int | None = None, items: int | None = None, ratings: int | None = None, missing_share: float | None = None
) -> tuple[int, int, int]:
    """Users, items and ratings, with each one that is None chosen to suit the others."""
    check_limits(users=users, items=items, ratings=ratings)
    if ratings is not None:
        if missing_share is not None:
            raise RecommenderError("Give --ratings or --missing-share, not both: each follows from the other.")
        # These powers give about the shape of public film ratings: 70,000 users and 10,700 items at 10 million.
        users = users or max(ceil(1.5 * ratings ** (2 / 3)), ceil(2 * ratings / (items or ratings)))
        return users, items or max(ceil(3.4 * ratings**0.5), ceil(2 * ratings / users)), ratings
    users, items = users or _DEFAULT_USERS, items or _DEFAULT_ITEMS
    if missing_share is None:
        return users, items, min(_DEFAULT_RATINGS_EACH * users, ceil(users * items / 2))
    if not 0 <= missing_share < 1:
        raise RecommenderError(
            f"--missing-share must be at least 0 and less than 1, such as 0.3, not {missing_share:g}."
        )
    return users, items, max(1, round(users * items * (1 - missing_share)))


def check_request(users: int, items: int, ratings: int, seed: int) -> None:
    """Refuse what is impossible or past the limits."""
    check_limits(users=users, items=items, ratings=ratings)
    if ratings > users * items:
        raise RecommenderError(
            f"{users:,} users and {items:,} items have room for {users * items:,} ratings, not {ratings:,}: "
            "a user rates an item only once."
        )
    if seed < 0:
        raise RecommenderError(f"The seed must be 0 or more, not {seed}.")


def check_limits(**counts: int | None) -> None:
    """Refuse a count that is too small or too large."""
    for name, count in counts.items():
        if count is not None and not 1 <= count <= _LIMITS[name]:
            raise RecommenderError(f"The number of {name} must be from 1 to {_LIMITS[name]:,}, not {count:,}.")
