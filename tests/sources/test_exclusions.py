import pytest

from recommender.errors import RecommenderError
from recommender.sources.exclusions import read_exclusions


def test_the_header_says_which_kind(save):
    contents = [
        "item\nThe Matrix\nStar Wars\n",
        "SKU,reason\n007,sold\n",
        "user_id\n7\n\n",
        "product;customer\n1;2\n",
        "",
    ]
    found = read_exclusions([save(content, f"{number}.csv") for number, content in enumerate(contents)])
    assert found.items.to_pylist() == ["The Matrix", "Star Wars", "007"]
    assert found.users.to_pylist() == ["7"]
    assert found.pairs.to_pylist() == [{"user_id": "2", "item_id": "1"}]


@pytest.mark.parametrize("content", ["1\n2\n", "id\n1\n", "1,2\n", "user,bought\n1,2\n"])
def test_a_file_that_does_not_say_is_refused(save, content):
    with pytest.raises(RecommenderError, match="item_id"):
        read_exclusions([save(content)])


def test_a_pair_with_no_item_does_not_drop_its_user(save):
    with pytest.raises(RecommenderError, match="line 3 has no item"):
        read_exclusions([save("user,item\n1,2\n3,\n")])
