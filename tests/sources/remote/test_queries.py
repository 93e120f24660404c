import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from loopback_servers import PASSWORD

from recommender import read_ratings
from recommender.errors import RecommenderError
from recommender.sources.remote.arguments import Request
from recommender.sources.remote.fetching import fetch

MANY = "select n as user_id, n % 7 as item_id from generate_series(1, 200000) as n"


@pytest.fixture
def result(tmp_path):
    def of(url, query):
        return pq.read_table(fetch([Request(url, query)], tmp_path / "scratch").local(Request(url, query)))

    return of


def test_postgresqls_own_types_arrive_as_people_write_them(database, result):
    database.run("create type kind as enum ('view', 'buy')", f"alter database {database.name} set timezone = 'Japan'")
    expected = {
        "12345678901234567890123::numeric": "12345678901234567890123",
        "4.50::numeric(3, 2)": "4.50",
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "'buy'::kind": "buy",
        "'{view,buy}'::kind[]": ["view", "buy"],
        "array[1, 2]": ["1", "2"],
        "'2024-01-31 12:00+02'::timestamptz": datetime(2024, 1, 31, 10, tzinfo=UTC),
        "'2024-01-31 12:00'::timestamp": datetime(2024, 1, 31, 12),
        "'infinity'::timestamptz": None,
        "'2024-01-31'::date": date(2024, 1, 31),
        "3.7::real": 3.7,
        "9007199254740993": 9007199254740993,
        "'ab'::char(5)": "ab",
        "'\\x00ff'::bytea": "\\x00ff",
        """'{"a": 1}'::jsonb""": '{"a": 1}',
        "'10.0.0.1'::inet": "10.0.0.1/32",
        "true": True,
        "null": None,
    }
    columns = ", ".join(f'{value} as "Odd ""{number}"' for number, value in enumerate(expected))
    table = result(database.url, f"-- a note\nselect {columns} where 'a%' like 'a%'; -- the end\n")
    assert [column[0].as_py() for column in table.columns] == list(expected.values())
    assert table.column_names[0] == 'Odd "0'


def test_the_same_rows_in_another_order_are_the_same_source_of_the_same_age(database, tmp_path):
    def seen(change):
        database.run(change)
        request = Request(database.url, "table ratings")
        fetched = fetch([request], tmp_path / "scratch", tmp_path)
        file = Path(fetched.local(request))
        return fetched.hashes[str(file)], file.stat().st_mtime, pq.read_table(file)["who"].to_pylist()

    first = seen("create table ratings as select * from (values ('a', 1), ('b', 2)) as given (who, rating)")
    ledger = tmp_path / ".fetched.json"
    ledger.write_text(json.dumps({key: [*row[:2], 1000] for key, row in json.loads(ledger.read_text()).items()}))
    assert seen("update ratings set rating = rating where who = 'a'") == (first[0], 1000, ["b", "a"])
    swapped = seen("update ratings set rating = 3 - rating")
    assert swapped[0] != first[0]
    assert swapped[1] >= first[1]


def test_a_dropped_connection_is_retried_and_never_gives_part_of_the_rows(database, flaky_link, no_pauses, result):
    link = flaky_link(database.port, after=1_000_000, drops=2)
    url = database.url.replace(str(database.port), str(link.port))
    assert result(url, MANY)["user_id"].to_pylist() == list(range(1, 200_001))
    assert link.drops == 0
    link.drops = 99
    with pytest.raises(RecommenderError, match=f"^postgresql://owner@127.0.0.1:{link.port}/"):
        result(url, MANY)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select * from absent", ': relation "absent" does not exist.$'),
        ("select 1 / (100000 - n) from generate_series(1, 100000) as n", ": division by zero.$"),
        ("select nextval('counter')", "read-only"),
        ("select 1; drop sequence counter", "syntax error"),
        ("select 1 as id, 2 as id", "two columns named 'id'"),
        ("select 1 where false", "gives no rows"),
    ],
)
def test_a_fault_in_the_query_is_said_once(database, result, caplog, query, message):
    database.run("create sequence counter")
    with caplog.at_level("INFO"), pytest.raises(RecommenderError, match=message):
        result(database.url, query)
    assert "again" not in caplog.text


def test_the_password_may_come_from_the_usual_places_and_is_never_quoted(database, result, monkeypatch, no_pauses):
    for url in (database.url.replace(PASSWORD, "wr@ng/SECRET"), f"{database.public}?password=%zzSECRET"):
        with pytest.raises(RecommenderError) as refusal:
            result(url, "select 1")
        assert "SECRET" not in str(refusal.value)
    assert len(result(f"{database.public}?password={PASSWORD}", "select 1")) == 1
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert len(result(database.public, "select 1")) == 1


def test_a_sqlite_column_may_change_its_type_after_many_rows(tmp_path, monkeypatch, result):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("my shop?.db")) as connection, connection:
        connection.execute("create table ratings (who, rating)")
        rows = [*((number, 4) for number in range(70_000)), ("007", 3.5), (b"\x00\xff", None)]
        connection.executemany("insert into ratings values (?, ?)", rows)
    table = result("sqlite:///my shop?.db", "select * from ratings;")
    assert [tuple(row.values()) for row in table[69_999:].to_pylist()] == [
        ("69999", "4"),
        ("007", "3.5"),
        ("00ff", None),
    ]
    with pytest.raises(RecommenderError, match="no such table: absent"):
        result("sqlite:///my shop?.db", "select * from absent")
    with pytest.raises(RecommenderError, match="no SQLite database"):
        result("sqlite:///absent.db", "select 1")
    assert not Path("absent.db").exists()


def test_a_pair_that_is_rated_twice_does_not_depend_on_an_order_that_nobody_asked_for(tmp_path, caplog):
    def ratings(rows, query="select user_id, item_id, rating from given"):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as connection, connection:
            connection.executescript("drop table if exists given; create table given (user_id, item_id, rating, day)")
            connection.executemany("insert into given values (?, ?, ?, ?)", rows)
        return read_ratings(f"sqlite:///{tmp_path}/shop.db", query=query).values.tolist()

    rows = [("Ann", "Up", 2, "2024-01-01"), ("Bo", "Up", 3, "2024-01-01"), ("Ann", "Up", 5, "2024-02-01")]
    assert ratings(rows) == ratings(rows[::-1]) == [2, 3]
    assert "the lowest counts" in caplog.text
    caplog.clear()
    assert ratings(rows[::-1], "select user_id, item_id, rating from given ORDER\nBY day") == [5, 3]
    assert ratings(rows[::-1], "select user_id, item_id, rating, day as rated_at from given") == [5, 3]
    assert "the lowest counts" not in caplog.text


@pytest.mark.parametrize("titles", [("Up", None, "Big"), ("Big", "Up", None)])
def test_of_an_items_two_rows_only_order_by_lets_the_last_win(tmp_path, titles):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop, shop:
        shop.execute("create table items (item_id, title)").executemany(
            "insert into items values ('a', ?)", zip(titles)
        )
    (tmp_path / "ratings.csv").write_text("user,item,rating\nAnn,a,4\n")

    def title(query):
        ratings = read_ratings(tmp_path / "ratings.csv", items=f"sqlite:///{tmp_path}/shop.db", items_query=query)
        return ratings.item_attributes["title"].to_pylist()

    assert title("select * from items") == ["Up"]
    assert title("select * from items where title not null order by title desc") == ["Big"]
