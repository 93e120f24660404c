import pytest

from recommender.sources.headers import named_columns, role_of

NAMES = {
    "user": ["User-ID", "userId", "USERID", "reviewerID", "customer name", "id_user", "Usuário"],
    "item": ["movieId", "ISBN", "product_id", "beer_beerid", "Book-Title"],
    "rating": ["Book-Rating", "overall", "star_rating", "Your Rating", "Rating (1-5)", "user_score"],
    "time": ["timestamp", "unixReviewTime", "rated_at", "Date Rated", "rating_date"],
    None: ["average_rating", "user1", "Mean Girls", "Star Wars", "id", "release_date", "rating_count"],
}


@pytest.mark.parametrize("role", NAMES)
def test_roles(role):
    assert {name: (role_of(name) or [None])[0] for name in NAMES[role]} == dict.fromkeys(NAMES[role], role)


def test_the_surest_name_wins():
    header = ["reviewerName", "reviewerID", "title", "asin", "reviewTime", "unixReviewTime"]
    assert named_columns(header) == {"user": [1], "item": [3], "time": [5]}
