import csv
import inspect
import io
from contextlib import redirect_stdout
from datetime import datetime

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from recommender.flows.cli.answers import print_answer
from recommender.flows.cli.main import COMMANDS, build_app, main
from recommender.flows.cli.output import Output, note, print_rows

from recommender.answers.open_run import Answer
from recommender.warehouse.layout import Warehouse

AWKWARD = st.text(st.sampled_from("a0=+-@(| ,\"'\r\n\t\x1b[]é漢"), min_size=1)
IDS = ["007", "1.10", "1e3", "9007199254740993", "=SUM(A1)", "{=A1}", "-cmd|x", "+44 20", "<r>&</r>", "http://a.b"]


def in_csv(text):
    runs = text[0] == "=" or (text[0] in "+-@" and ("(" in text or "|" in text))
    return "'" + text if runs else text


def through_duckdb(output, columns, rows):
    with duckdb.connect() as cursor:
        table = pa.table([list(column) for column in zip(*rows, strict=True)], names=columns)
        print_answer(Answer(cursor.from_arrow(table), cursor), output)


@pytest.mark.parametrize("write", [Output.write_rows, through_duckdb])
@given(rows=st.lists(st.tuples(AWKWARD, AWKWARD, st.floats(allow_nan=False)), min_size=1))
@example(rows=[("-\n(", "@a|b", -1.0), ("-5", "@name", 0.1), ("a=(", "=", 2.0)])
def test_csv_defuses_formulas_and_gives_back_all_else_exactly(write, rows):
    with redirect_stdout(io.StringIO(newline="")) as out:
        write(Output(csv=True), ["user_id", '=A1."b"', "rating"], rows)
    header, *read = csv.reader(io.StringIO(out.getvalue(), newline=""))
    assert header == ["user_id", '\'=A1."b"', "rating"]
    expected = [(in_csv(user), in_csv(item), rating) for user, item, rating in rows]
    assert [(user, item, float(rating)) for user, item, rating in read] == expected


@pytest.fixture(scope="module")
def odd(tmp_path_factory, plain_run):
    """A folder with ratings.csv, whose ids a spreadsheet would alter or run, and the warehouse made from it."""
    folder = tmp_path_factory.mktemp("odd")
    rows = [f"{user},{item},{1 + (u + i) % 5}" for u, user in enumerate(IDS) for i, item in enumerate(IDS) if u != i]
    (folder / "ratings.csv").write_text("\n".join(["user_id,item_id,rating", *rows]))
    plain_run(Warehouse(folder / "warehouse"), folder / "ratings.csv", models="als,item_knn")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        ["sql", "from ratings order by all"],
        ["preview", "ratings.csv"],
        ["predict", "ratings.csv"],
        ["recommend", "=SUM(A1)"],
        ["similar", "007"],
        ["explain", "007", "007"],
        ["status"],
    ],
    ids=lambda command: command[0],
)
def test_every_format_holds_the_rows_that_csv_prints(command, odd, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(odd)
    assert main([*command, "--csv"]) == 0
    printed = capsys.readouterr().out
    for name in ("rows.csv", "rows.parquet", "rows.XLSX"):
        assert main([*command, "--out", str(tmp_path / name)]) == 0
    assert capsys.readouterr().out == ""
    assert len(list(tmp_path.iterdir())) == 3
    assert (tmp_path / "rows.csv").read_text() == printed

    exact, lines = pq.read_table(tmp_path / "rows.parquet").to_pylist(), list(csv.DictReader(io.StringIO(printed)))
    header, *cells = openpyxl.load_workbook(tmp_path / "rows.XLSX").active.rows
    assert exact
    assert [cell.value for cell in header] == list(exact[0]) == list(lines[0])
    for row, line, sheet_row in zip(exact, lines, cells, strict=True):
        for (name, value), cell in zip(row.items(), sheet_row, strict=True):
            if value and name in ("user_id", "item_id", "neighbor_id"):
                assert value in IDS
                assert (cell.value, cell.data_type, line[name]) == (value, "s", in_csv(value))
            elif isinstance(value, float):
                assert cell.value == pytest.approx(value) == float(line[name])


def test_no_command_has_csv_without_out():
    app = build_app()
    assert not [name for name in COMMANDS if "csv" in inspect.signature(app[name].default_command).parameters]


def test_what_a_format_would_round_is_kept_whole(odd, tmp_path, monkeypatch):
    monkeypatch.chdir(odd)
    query = "select sum(9007199254740993) n, 'inf'::double, timestamptz '2027-01-02 03:00+01', chr(27) || '_x0041_'"
    for name in ("a.xlsx", "a.parquet"):
        assert main(["sql", query, "--out", str(tmp_path / name)]) == 0
    assert pq.read_table(tmp_path / "a.parquet")["n"].to_pylist() == [9007199254740993]
    [_, row] = pd.read_excel(tmp_path / "a.xlsx", engine="calamine", header=None, dtype=object).values.tolist()
    assert row == ["9007199254740993", "inf", datetime(2027, 1, 2, 2), "\x1b_x0041_"]


@pytest.mark.parametrize(
    ("query", "name", "message"),
    [
        ("from range(1e12::bigint)", "a.xlsx", "at most 1,048,575 rows"),
        ("select repeat('x', 40000)", "a.xlsx", "at most 32,767 characters"),
        ("select cast(user_id || 'x' as integer) from ratings", "a.parquet", "Conversion"),
        ("-- nothing", "a.csv", "gives no table"),
        ("select 1", "a.xls", "ends in .xlsx, .parquet or .csv"),
        ("select 1", "absent/a.csv", "folder that exists"),
    ],
)
def test_a_file_that_cannot_be_written_whole_is_left_alone(query, name, message, odd, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(odd)
    (earlier := tmp_path / name.rpartition("/")[2]).write_text("earlier")
    assert main(["sql", query, "--out", str(tmp_path / name)]) == 1
    assert message in capsys.readouterr().err
    assert (list(tmp_path.iterdir()), earlier.read_text()) == ([earlier], "earlier")


def test_a_table_lines_up_and_obeys_nothing(capsys):
    print_rows(("title", "n"), [("[red]x\x1b[2J\n", 1.5), ("漢字", 20.0), (None, None)])
    note("id \x1b]0;title\x07")
    out, err = capsys.readouterr()
    assert out.splitlines() == [
        "title                  n",
        "---------------  -------",
        r"[red]x\x1b[2J\n   1.5000",
        "漢字             20.0000",
        "",
    ]
    assert err == "id \\x1b]0;title\\x07\n"
