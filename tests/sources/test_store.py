import hashlib
import os
import tempfile
import time
import zipfile

import duckdb
import pandas as pd
import pytest

from recommender.errors import RecommenderError
from recommender.sources import gathering, long, store
from recommender.sources.dropping import Dropped
from recommender.sources.options import ReadOptions


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.csv").write_text("user,item,rating\nAnn,Up,4\nAnn,Heat,2\n")
    (folder / "b.csv").write_text("user,item,rating,date\nBo,Up,5,2024-01-31\nBo,Jaws,1,\n")
    return folder


@pytest.fixture
def ingest(tmp_path, folder):
    def ingest(sources=(folder,), options=None, **others):
        return store.ingest(tmp_path / "store.duckdb", sources, ReadOptions(**options or {}), **others)

    return ingest


def triples(events):
    return {(row["user_id"], row["item_id"], row["rating"]) for row in events.to_table().to_pylist()}


def test_only_new_files_are_read(ingest, folder, monkeypatch):
    time.sleep(0.06)  # a file that has only just been written is hashed again
    first = ingest()
    (folder / "c.csv").write_text("Cy,Up,3\n")
    opened, original = [], type(folder).open
    monkeypatch.setattr(type(folder), "open", lambda path, *a, **k: opened.append(path) or original(path, *a, **k))
    second = ingest()
    assert {path.name for path in opened if path.parent == folder} == {"c.csv"}
    assert triples(second.events) == triples(first.events) | {("Cy", "Up", 3)}
    assert second.sources["n_rows"].to_pylist() == [2, 2, 1]
    assert second.sources["sha256"][2].as_py() == hashlib.sha256(b"Cy,Up,3\n").hexdigest()


def test_the_store_gives_back_what_a_fresh_read_gives(ingest, folder, monkeypatch):
    (folder / "c.csv").write_text(
        "".join(f"{n % 977},{n},{n % 5 + 1},02/03/2024\n" for n in range(300_000)) + "x,y,z,\n"
    )
    (folder / "d.csv").write_text("Ann,Up,1,03/25/2024\n")
    (folder / "e.csv").write_text("")
    first = ingest()
    monkeypatch.delattr(gathering, "open_tables")
    second = ingest()
    assert first.events.to_table() == second.events.to_table()
    assert (first.rejected, first.sources, first.summary) == (second.rejected, second.sources, second.summary)
    assert first.rejected.select([0, 1]).to_pylist() == [{"path": str(folder / "c.csv"), "line": 300_001}]


def test_a_changed_or_removed_file_loses_its_rows(ingest, folder):
    time.sleep(0.06)
    ingest()
    before = (folder / "a.csv").stat()
    (folder / "a.csv").write_text("user,item,rating\nAnn,Up,1\nAnn,Heat,3\n")
    os.utime(folder / "a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder / "b.csv").unlink()
    assert triples(ingest().events) == triples(ingest().events) == {("Ann", "Up", 1), ("Ann", "Heat", 3)}


def test_other_options_read_the_files_again(ingest):
    assert len(ingest().events) == 4
    assert len(ingest(options={"missing": [1]}).events) == 3
    assert len(ingest().events) == 4


def test_a_file_that_changes_while_it_is_read_is_not_taken(ingest, folder, monkeypatch):
    def grow_then_read(path, *arguments, **keywords):
        with path.open("a") as file:
            file.write("Cy,Up,3\n")
        return original(path, *arguments, **keywords)

    original = gathering.open_tables
    with monkeypatch.context() as patch, pytest.raises(RecommenderError, match=r"a\.csv: it changed while"):
        patch.setattr(gathering, "open_tables", grow_then_read)
        ingest()
    assert len(ingest().events) == 5


def test_a_damaged_store_is_made_again(ingest, tmp_path):
    expected = triples(ingest().events)
    content = (tmp_path / "store.duckdb").read_bytes()
    for damaged in (b"junk", content[: len(content) // 2], content[:-300_000] + bytes(300_000)):
        (tmp_path / "store.duckdb").write_bytes(damaged)
        assert triples(ingest().events) == expected


def test_a_dropped_user_leaves_no_trace(ingest, folder, tmp_path):
    bad = "Forgetme,Up,four\nForgetme,Up\nKept,Up,four\n"
    (folder / "c.csv").write_text("Forgetme,Rare,3\n" + "".join(f"{n},Up,3\n" for n in range(400)) + bad)
    (tmp_path / "people.csv").write_text("user,age\nForgetme,30\nAnn,40\n")
    assert len(ingest().rejected) == 3
    result = ingest(dropped=Dropped.named(["Forgetme"]), users=tmp_path / "people.csv")
    assert "Forgetme" not in result.events.users.text.to_pylist()
    assert result.rejected["text"].to_pylist() == ["Kept,Up,four"]
    assert "Forgetme" not in "".join(result.summary)
    assert not any(b"Forgetme" in file.read_bytes() for file in tmp_path.glob("store.duckdb*"))


def test_the_test_file_and_the_items_may_lie_among_the_sources(ingest, folder):
    (folder / "c.csv").write_text("item,title\nUp,Up (2009)\n")
    result = ingest(test=folder / "b.csv", items=folder / "c.csv")
    assert (len(result.events), len(result.test)) == (2, 2)
    assert result.sources["role"].to_pylist() == ["ratings", "test", "items"]
    assert result.events.item_attributes["title"].to_pylist() == ["Up (2009)"]


def test_a_test_file_inside_an_archive_is_not_trained_on(ingest, folder, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.write(folder / name, name)
    assert len(ingest([path]).events) == 4
    assert {user for user, _, _ in triples(ingest([path], test=path / "b.csv").events)} == {"Ann"}


def test_the_store_keeps_a_log_beside_ratings(ingest, folder, monkeypatch):
    (folder / "c.csv").write_text("user,sku,event,position,description\nCy,m,view,2,Mug\nCy,m,buy,1,\n,m,view,1,Mug\n")
    first = ingest(options={"keep": "c.csv"})
    monkeypatch.delattr(gathering, "open_tables")
    second = ingest(options={"keep": "c.csv"})
    assert (first.events.to_table(), first.summary) == (second.events.to_table(), second.summary)
    assert second.events.to_table()["event"].drop_null().to_pylist() == ["buy", "view"]
    assert "Mug" in second.events.item_attributes["title"].to_pylist()
    assert len(second.events.ratings) == 4


def test_a_new_file_can_change_what_a_stored_ones_dates_mean(ingest, folder):
    (folder / "a.csv").write_text("user,item,rating,date\nAnn,Up,4,02/03/2024\n")
    for evidence, month in (("25/03/2024", 3), ("03/25/2024", 2)):
        (folder / "b.csv").write_text(f"user,item,rating,date\nBo,Up,5,{evidence}\n")
        assert ingest().events.to_table()["occurred_at"][0].as_py().month == month


def test_a_test_file_may_be_events(ingest, folder, tmp_path):
    (tmp_path / "later.csv").write_text("user,item\nAnn,Jaws\nAnn,Jaws\n")
    result = ingest(test=tmp_path / "later.csv")
    assert (len(result.test), result.test.ratings) == (2, None)
    assert result.summary[-1] == "Test: 2 events; 0 rejected rows."


def test_a_dropped_user_is_not_in_what_was_left_out(ingest, folder, tmp_path):
    (folder / "sheet.csv").write_text("movie,Cy,Dee,Forgetme\nUp,4,2,great\nHeat,3,1,poor\n")
    (folder / "users.csv").write_text("user,town\nForgetme,a\nAnn,b\nBo,c\nCy,d\n")
    (folder / "log.csv").write_text("user,sku,description\nForgetme,n,Forgetme's mug\nAnn,m,Mug\n")
    assert "Forgetme" not in repr(ingest(options={"keep": "log.csv"}).reading)
    result = ingest(options={"keep": "log.csv"}, dropped=Dropped.named(["Forgetme"]))
    assert "Forgetme" not in repr([result.summary, result.reading, result.events.item_attributes.to_pylist()])
    assert not any(b"Forgetme" in file.read_bytes() for file in tmp_path.glob("store.duckdb*"))


def test_nothing_has_a_name_in_the_temporary_folder_while_it_is_read(ingest, tmp_path, monkeypatch):
    """So a kill, at which nothing can tidy up, leaves nothing there."""
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    pd.DataFrame({"user": ["a"], "item": ["x"], "rating": [4]}).to_parquet(tmp_path / "a.parquet")
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.write(tmp_path / "a.parquet", "a.parquet")
        archive.writestr("b.csv", "".join(f"{n // 9},{n % 9},{n % 5 + 1}\n" for n in range(40_000)))
    seen, original = [], long.Tidier.tidy
    monkeypatch.setattr(long.Tidier, "tidy", lambda *given: seen.append([*scratch.iterdir()]) or original(*given))
    assert len(ingest([path]).events) == 40_001
    assert seen == [[], []]


def test_unrated_rows_are_remembered_as_seen_but_not_those_of_dropped_users(ingest, folder, tmp_path):
    (folder / "c.csv").write_text("user,item,rating\nAnn,Jaws,\nAnn,Big,3\nsecret-user,Up,0\nBo,Heat,0\n,Up,\n")
    (folder / "d.csv").write_text("user,item,rating\nCy,Up,\nCy,Heat,0\n")
    assert not len(ingest(options={"missing": 0}).seen_pairs)
    for _ in ("read", "recalled"):
        seen = ingest(
            options={"missing": 0, "unrated_is_seen": True}, dropped=Dropped.named(["secret-user"])
        ).seen_pairs
        assert list(zip(*seen.to_pydict().values(), strict=True)) == [
            ("Ann", "Jaws"), ("Bo", "Heat"), ("Cy", "Up"), ("Cy", "Heat")
        ]  # fmt: skip
    assert b"secret-user" not in (tmp_path / "store.duckdb").read_bytes()


def test_the_gaps_of_a_sheet_are_never_seen(ingest, tmp_path):
    (tmp_path / "sheet.csv").write_text("name,Up,Heat,Jaws\nAnn,4,,2\nBo,0,5,1\n")
    found = ingest([tmp_path / "sheet.csv"], {"missing": 0, "unrated_is_seen": True})
    assert not len(found.seen_pairs)
    assert "does not apply to a sheet" in found.summary[0]


def test_a_store_with_other_tables_is_deleted_whole(ingest, tmp_path):
    with duckdb.connect(tmp_path / "store.duckdb") as older:
        older.execute("create table ratings as select 'Forgetme' as user_id")
    assert len(ingest().events) == 4
    assert b"Forgetme" not in (tmp_path / "store.duckdb").read_bytes()


def test_a_removed_files_rows_leave_the_store(ingest, folder, tmp_path):
    ingest()
    (folder / "b.csv").unlink()
    ingest()
    with duckdb.connect(tmp_path / "store.duckdb") as held:
        assert "Jaws" not in str([held.table(name).fetchall() for (name,) in held.sql("show tables").fetchall()])
