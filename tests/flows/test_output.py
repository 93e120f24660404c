import csv
import io
from contextlib import redirect_stdout

from hypothesis import given
from hypothesis import strategies as st
from recommender.flows.cli.output import note, print_rows

AWKWARD = st.text(st.sampled_from("a0=+-@ ,\"'\r\n\t\x1b[]é漢"))


@given(st.lists(st.tuples(AWKWARD, AWKWARD, st.floats(allow_nan=False))))
def test_csv_gives_back_every_value_exactly(rows):
    with redirect_stdout(io.StringIO(newline="")) as out:
        print_rows(("user_id", "item_id", "rating"), rows, csv=True)
    header, *read = csv.reader(io.StringIO(out.getvalue(), newline=""))
    assert header == ["user_id", "item_id", "rating"]
    assert [(user, item, float(rating)) for user, item, rating in read] == rows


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
