import json
import shutil

import duckdb
import pytest

import recommender
from recommender import RecommenderError


@pytest.mark.parametrize("symlinks", [True, False])
def test_a_copy_reads_its_own_files_and_repair_mends_its_catalogs(factored, client, shell, tmp_path, symlinks):
    copy = shutil.copytree(factored, tmp_path / "copy", symlinks=symlinks)
    expected = client(factored, "from recommend(42)")
    with recommender.open(copy) as run:
        assert run.recommend(42, 5).item_id.tolist() == expected.item_id.tolist()
        assert run.sql("select run_file('x') as path").path.item().startswith(str(copy))
    for query in ("select count(*) from ratings", "from recommend(42)", "from runs", "from kept_recommendations"):
        with pytest.raises(duckdb.Error, match="recommender repair"):
            client(copy, query)

    assert "2 runs" in shell(copy, "repair").out
    moved = copy.rename(tmp_path / "moved")
    assert shell(moved, "sql", "from recommend(42)", "--csv").rows.item_id.tolist() == expected.item_id.tolist()
    assert shell(moved, "repair").status == 0
    assert (moved / "current").is_symlink()
    assert client(moved, "from recommend(42)").equals(expected)
    for place in (moved / "current", *(moved / "runs").iterdir()):
        assert len(client(place, "from ratings")) == 3_600


def test_the_catalog_works_from_any_directory_and_attached(factored, monkeypatch):
    monkeypatch.chdir(factored / "runs")
    with duckdb.connect() as connection:
        connection.execute("attach '../catalog.duckdb' as shop (read_only); use shop")
        assert len(connection.sql("from recommend(42, n := 5)")) == 5


def test_an_open_run_stays_whole_and_blocks_no_writer(publish, tmp_path):
    root = publish(tmp_path, models=["mean"], top=2)
    lengths = "select max(rank), (select top from scoring) from recommendations"
    with recommender.open(root) as run, duckdb.connect(root / "catalog.duckdb", read_only=True) as plain:
        publish(root, models=["baseline"], top=3)
        assert run.sql(lengths).to_numpy().tolist() == [[2, 2]]
        assert plain.sql(lengths).fetchall() == [(2, 2)]
        assert run.recommend("42", where="true").predicted.nunique() == 1  # the model, loaded only now, is `mean`
    with recommender.open(root) as run:
        assert run.sql(lengths).to_numpy().tolist() == [[3, 3]]


@pytest.mark.parametrize("command", [["repair"], ["sql", "select 1"]])
def test_a_folder_that_is_no_warehouse_is_left_alone(shell, tmp_path, command):
    assert "No run is published" in shell(tmp_path / "typo", *command).err
    assert not (tmp_path / "typo").exists()


def test_a_damaged_or_newer_run_is_refused(neighbored, tmp_path):
    copy = shutil.copytree(neighbored, tmp_path / "copy", symlinks=True)
    (copy / "current" / "items.parquet").write_bytes(b"cut short")
    with pytest.raises(RecommenderError, match=r"items\.parquet"):
        recommender.open(copy)
    (copy / "current" / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(RecommenderError, match="newer"):
        recommender.open(copy)
