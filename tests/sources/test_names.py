import pytest

from recommender.sources.names import meaning

NAMES = {
    "user": ["User-ID", "userId", "USERID", "reviewerID", "customer name", "id_user", "Usuário", "user_pseudo_id"],
    "item": ["movieId", "ISBN", "product_id", "beer_beerid", "Book-Title", "Lineitem sku", "movie_title:token_seq"],
    "rating": ["Book-Rating", "overall", "star_rating", "Your Rating", "Rating (1-5)", "user_score"],
    "time": ["timestamp", "unixReviewTime", "rated_at", "Date Rated", "rating_date", "InvoiceDate", "event_time"],
    "event": ["event", "event_type", "behavior_type", "Action"],
    "quantity": ["Quantity", "qty_ordered", "Lineitem quantity"],
    "measure": ["UnitPrice", "discount_rate", "Age"],
    "id": ["id", "#", "InvoiceNo", "Unnamed: 0"],
}


@pytest.mark.parametrize("kind", NAMES)
def test_kinds(kind):
    assert {name: meaning(name).kind for name in NAMES[kind]} == dict.fromkeys(NAMES[kind], kind)


@pytest.mark.parametrize("name", ["average_rating", "user1", "Mean Girls", "Star Wars", "release_date", "rating_count"])
def test_names_that_only_look_like_a_role(name):
    assert meaning(name).kind not in ("user", "item", "rating", "time")


def test_the_surest_name_wins(collect):
    header = "reviewerName,reviewerID,title,asin,overall,reviewTime,unixReviewTime"
    [row] = collect(f'{header}\nAnn,A1,Up,B1,4,"01 30, 2024",1706659200\n').rows.to_pylist()
    assert (row["user_id"], row["item_id"], row["occurred_at"].day) == ("A1", "B1", 31)
