import pytest

from recommender.errors import RecommenderError
from recommender.sources.attributes import read_attributes
from recommender.sources.options import ReadOptions
from recommender.sources.ratings import read_files


@pytest.fixture
def save(tmp_path):
    def save(content, name="file.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def collect(save):
    def collect(content, **options):
        return read_files([save(content) if isinstance(content, str | bytes) else content], ReadOptions(**options))

    return collect


@pytest.fixture
def read(collect):
    """The ratings of a file with this content, as "user/item=rating", in the file's order."""

    def read(content, **options):
        rows = collect(content, **options).rows.to_pylist()
        return " ".join(f"{row['user_id']}/{row['item_id']}={row['rating']:g}" for row in rows)

    return read


@pytest.fixture
def refusal(collect):
    def refusal(content, **options):
        with pytest.raises(RecommenderError) as raised:
            collect(content, **options)
        return str(raised.value)

    return refusal


@pytest.fixture
def read_items():
    return lambda source, rated=None: read_attributes(source, "item", ReadOptions(), rated).table


@pytest.fixture
def read_users():
    return lambda source, rated=None: read_attributes(source, "user", ReadOptions(), rated).table
