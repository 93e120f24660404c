import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from loopback_servers import PASSWORD

from recommender.errors import RecommenderError
from recommender.folders import DESTINATIONS_FILE
from recommender.warehouse.export.exporting import Exports
from recommender.warehouse.export.record import DEFAULT_TABLES, export_alerts
from recommender.warehouse.layout import Warehouse

OLD, NEW, NEWER = (f"2027010{day}-030000-9f3c" for day in (1, 2, 3))
# Exports in a process that stops itself when it first touches the last table, with the others already written.
PAUSED_EXPORT = """
import os, signal, sys
from recommender.warehouse.export import exporting
from recommender.warehouse.layout import Warehouse

class Pausing(dict):
    def _pausing(self, entries):
        *first, last = entries
        yield from first
        if not vars(self).setdefault("paused", False):
            self.paused = True
            os.kill(os.getpid(), signal.SIGSTOP)
        yield last

    def items(self):
        return self._pausing(super().items())

    def values(self):
        return self._pausing(super().values())

Shipment = exporting.Shipment
exporting.Shipment = lambda run_id, files, erasing: Shipment(run_id, Pausing(files), erasing)
exports = exporting.Exports(Warehouse(sys.argv[1]))
exports.make_due(exports.remember([sys.argv[2]]))
sys.exit(len(exports.deliver()))
"""


@pytest.fixture
def warehouse(tmp_path):
    made = Warehouse(tmp_path / "warehouse")
    made.history_folder.mkdir(parents=True)
    made.work_folder.mkdir()
    publish(made, OLD)
    return made


def publish(warehouse, run_id, **attributes):
    """A run whose every row has the run's name for its item."""
    folder = warehouse.runs_folder / run_id
    folder.mkdir(parents=True)
    record = {"format_version": 1, "run_id": run_id, "files": ["items.parquet"]}
    (folder / "run.json").write_text(json.dumps(record | dict.fromkeys(["started_at", "held", "settings", "figures"])))
    for name in (*DEFAULT_TABLES, "ratings"):
        more = {column: [value] * 500 for column, value in attributes.items() if name == "items"}
        pq.write_table(pa.table({"item_id": [run_id] * 500, **more}), folder / f"{name}.parquet")
    warehouse.current_link.unlink(missing_ok=True)
    warehouse.current_link.symlink_to(folder)


def export(warehouse, *destinations, tables=(), erasing=False):
    exports = Exports(warehouse)
    exports.make_due(exports.remember(destinations, tables) or None, erasing=erasing)
    return exports.deliver()


class Place:
    """A destination, as its readers and its owner use it."""

    def __init__(self, kind, request, tmp_path):
        self.kind, self.path = kind, tmp_path / "out"
        self.server = request.getfixturevalue(kind) if kind in ("database", "bucket", "gs_bucket") else None
        self.url = {"folder": str(self.path), "sqlite": f"sqlite:///{self.path}"}.get(kind) or self.server.url

    def sql(self, query):
        if self.server:
            return self.server.rows(query)
        with closing(sqlite3.connect(self.path, isolation_level=None, timeout=0)) as connection:
            return connection.execute(query).fetchall()

    def runs(self, tables=DEFAULT_TABLES):
        """The runs that one reader finds in those tables, each of which must be whole."""
        if self.kind in ("database", "sqlite"):
            ids = [row[0] for row in self.sql(" union all ".join(f"select item_id from {name}" for name in tables))]
        else:
            if self.server:
                urls = json.loads(self.server.get("current.json"))["tables"]
                files = [pa.BufferReader(self.server.get(urls[name])) for name in tables]
            else:
                files = [self.path / f"{name}.parquet" for name in tables]
            ids = [one for file in files for one in pq.read_table(file)["item_id"].to_pylist()]
        assert len(ids) == 500 * len(tables)
        return set(ids)

    def stored_bytes(self):
        if self.server:
            return b"".join(map(self.server.get, self.server.keys()))
        files = [*self.path.parent.glob("out*"), *self.path.rglob("*")]
        return b"".join(file.read_bytes() for file in files if file.is_file())


def places(*kinds):
    return pytest.mark.parametrize("place", kinds or ("database", "sqlite", "bucket", "folder"), indirect=True)


@pytest.fixture
def place(request, tmp_path):
    return Place(request.param, request, tmp_path)


@places()
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGCONT])
def test_a_reader_sees_one_whole_run_during_an_export_and_after_a_killed_one(warehouse, place, ending):
    assert export(warehouse, place.url) == []
    publish(warehouse, NEW)
    with subprocess.Popen([sys.executable, "-c", PAUSED_EXPORT, warehouse.root, place.url]) as process:
        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            assert place.runs() == {OLD}
            assert export_alerts(warehouse, is_writing=True) == []
        finally:
            process.send_signal(ending)
    if ending == signal.SIGKILL:
        assert place.runs() == {OLD}
        assert "It was interrupted" in export_alerts(warehouse, is_writing=False)[0]
        assert export(warehouse, place.url) == []
    assert place.runs() == {NEW}
    assert export_alerts(warehouse, is_writing=False) == []


@places("database", "sqlite", "bucket", "gs_bucket", "folder")
def test_a_table_that_was_exported_once_moves_on_with_the_others(warehouse, place):
    export(warehouse, place.url, tables=["ratings"])
    publish(warehouse, NEW)
    export(warehouse, place.url, tables=["items"])
    assert place.runs(["ratings", "items"]) == {NEW}


@places("sqlite", "bucket", "folder")
def test_erasing_leaves_no_byte_of_an_earlier_export(warehouse, place):
    export(warehouse, place.url)
    publish(warehouse, NEW)
    export(warehouse)
    assert (OLD.encode() in place.stored_bytes()) == (place.kind != "sqlite")  # for those who are still reading it
    publish(warehouse, NEWER)
    assert export(warehouse, erasing=True) == []
    assert [run for run in (OLD, NEW, NEWER) if run.encode() in place.stored_bytes()] == [NEWER]


def test_grants_and_views_survive_and_an_open_transaction_keeps_its_run(warehouse, database):
    export(warehouse, database.url)
    reader = database.as_user(f"reader_{database.name}")
    database.run("create view shown as table items", f"grant select on items, shown to reader_{database.name}")
    with reader.connect(autocommit=False) as connection, connection.cursor() as cursor:
        cursor.execute("set transaction isolation level repeatable read")
        cursor.execute("select 1")
        cursor.fetchall()
        publish(warehouse, NEW)
        assert export(warehouse, database.url) == []
        cursor.execute("select item_id, count(*) from items group by 1")
        assert cursor.fetchall() == [(OLD, 500)]
    assert reader.rows("select item_id from items union select item_id from shown") == [(NEW,)]
    assert database.rows("table recommender_export") == [(NEW,)]


@places("database", "sqlite")
def test_attributes_may_come_go_and_change_their_type(warehouse, place):
    hostile, long = 'a"; drop table items; --', "é" * 40
    publish(warehouse, NEW, price=1.5, size="L", gone="x", xmin=0.0, **{long: "x"})
    export(warehouse, place.url)
    place.sql("create view shown as select item_id, size, gone from items")
    publish(warehouse, NEWER, price="ask", size=42.0, genres=["a\0", 'b"'], **{hostile: "it's", long: "y"})
    assert export(warehouse, place.url) == []
    columns = f'''price, gone, "{hostile.replace('"', '""')}", "{long}", genres'''
    ((*row, genres),) = place.sql(f"select distinct {columns} from items")
    assert row == ["ask", None, "it's", "y"]
    assert genres == (["a\ufffd", 'b"'] if place.server else json.dumps(["a\0", 'b"']))
    assert float(place.sql("select size from shown")[0][0]) == 42


@places()
def test_only_what_an_export_made_is_replaced(warehouse, place):
    if place.kind == "folder":
        place.path.mkdir()
        (place.path / "items.parquet").write_text("mine")
    elif place.kind == "bucket":
        place.server.put("current.json", '"mine"')
    else:
        export(warehouse, place.url)
        place.sql("drop table items")
        place.sql("create table items as select 'mine' as item_id")
        publish(warehouse, NEW)
    (failure,) = export(warehouse, place.url)
    assert "that no export made" in failure
    if place.kind in ("folder", "bucket"):
        assert place.stored_bytes().strip(b'"') == b"mine"
    else:
        assert place.sql("select * from items") == [("mine",)]
        assert place.runs(["recommendations"]) == {OLD}


def test_a_failure_is_an_alarm_until_it_is_made_good_and_spares_the_others(warehouse, database, tmp_path, monkeypatch):
    export(warehouse, database.url, str(tmp_path / "out"))
    publish(warehouse, NEW)
    (failure,) = export(warehouse)  # the password was not remembered
    assert f"The export to {database.public} failed" in failure
    assert export_alerts(warehouse, is_writing=True) == [failure]
    assert pq.read_table(tmp_path / "out/items.parquet")["item_id"][0].as_py() == NEW
    assert PASSWORD not in (warehouse.root / DESTINATIONS_FILE).read_text()
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert Exports(warehouse).deliver() == export_alerts(warehouse, is_writing=False) == []
    assert database.rows("select distinct item_id from items") == [(NEW,)]


def test_a_connection_that_is_lost_between_two_tables_is_retried(warehouse, database, no_pauses):
    url = f"{database.url}?options=-csearch_path%3Dshop"
    database.run("create schema shop", "create sequence public.tries")
    export(warehouse, url)
    database.run(
        """create function hang_up() returns trigger language plpgsql as $$ begin
        if nextval('public.tries') = 1 then perform pg_terminate_backend(pg_backend_pid()); end if;
        return null; end $$""",
        "create trigger hang_up after insert on shop.items execute function hang_up()",
    )
    publish(warehouse, NEW)
    assert export(warehouse, url) == []
    assert database.rows("select last_value from tries") == [(2,)]
    assert database.rows("select item_id, count(*) from shop.recommendations group by 1") == [(NEW, 500)]


def test_a_damaged_run_is_not_exported_and_a_table_that_an_old_run_lacks_is_empty(warehouse, tmp_path):
    assert export(warehouse, str(tmp_path / "out"), tables=["items", "users"]) == []
    assert len(pq.read_table(tmp_path / "out/users.parquet")) == 0
    (warehouse.current() / "items.parquet").write_bytes(b"PAR1")
    assert "is damaged" in export(warehouse)[0]
    assert len(pq.read_table(tmp_path / "out/items.parquet")) == 500


def test_a_slip_is_forgotten_once_it_is_corrected_and_others_when_they_are_given_up(warehouse, tmp_path):
    (tmp_path / "file").touch()
    assert "it is a file" in export(warehouse, str(tmp_path / "file"))[0]
    export(warehouse, str(tmp_path / "one"))
    export(warehouse, str(tmp_path / "two"))
    Exports(warehouse).give_up(str(tmp_path / "two"))
    assert list(map(Path, Exports(warehouse).record)) == [tmp_path / "one"]
    with pytest.raises(RecommenderError, match="warehouse's own"):
        export(warehouse, str(warehouse.current_link))
    with pytest.raises(RecommenderError, match="Did you mean 'items'"):
        export(warehouse, str(tmp_path / "one"), tables=["item"])
