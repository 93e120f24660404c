import csv
import io
import tomllib
from pathlib import Path

import pytest
from recommender.flows.cli.main import main

from recommender import RecommenderError, read_events

CASES = Path(__file__).parents[2] / "sources/cases"


def cases(folder):
    listed = tomllib.loads((folder / "cases.toml").read_text("utf-8"))["case"]
    return pytest.mark.parametrize("case", listed, ids=lambda case: case["file"])


def rows_in(text):
    return list(csv.DictReader(io.StringIO(text)))


def triples(text):
    return sorted((row["user_id"], row["item_id"].removeprefix("'"), float(row["rating"])) for row in rows_in(text))


@pytest.fixture
def preview(capsys):
    def preview(*arguments):
        status = main(["preview", *map(str, arguments)])
        return status, *capsys.readouterr()

    return preview


@cases(CASES)
def test_forms_that_people_save(preview, case):
    status, out, err = preview(CASES / case["file"], "--csv", *case.get("options", []))
    if "error" in case:
        assert status == 1 and case["error"] in err
    else:
        assert triples(out) == triples((CASES / case["same_as"]).read_text("utf-8")), err


@cases(CASES / "doubtful")
def test_doubtful_files_are_read_right_or_asked_about(preview, case):
    path = CASES / "doubtful" / case["file"]
    if "items" in case:
        try:
            titles = read_events(path, items=path.with_name(case["items"])).item_attributes["title"]
        except RecommenderError as error:
            assert case["asks"] in str(error)
        else:
            assert titles[0].as_py() == case["title"]
        return
    status, out, err = preview(path, "--csv", *case.get("options", []))
    if status:
        assert case.get("asks", "nothing") in err
        return
    rows = rows_in(out)
    users, items = ({row[name] for row in rows} for name in ("user_id", "item_id"))
    total = [round(sum(float(row["rating"]) for row in rows), 6)] if "rating" in rows[0] else []
    assert [len(rows), len(users), len(items), *total] == case.get("reads"), err
    assert sorted(users) == case.get("users", sorted(users))
    assert "has" not in case or case["has"] in items


def test_the_account_of_a_reading(tmp_path, preview):
    (tmp_path / "r.csv").write_text("user,item,rating\n\x1b[2JAnn,=Up,1\nBo,Heat,1\nBo,Heat,1\nBo,Jaws,-1\n")
    status, printed, _ = preview(tmp_path, "--missing", "-1")
    assert status == 0
    assert "\x1b" not in printed
    assert "items such as '=Up', 'Heat'" in printed
    assert "2 ratings by 2 users of 2 items, on a scale of 1 to 1; sparsity 50.0%" in printed
    assert "1 repeated pair (the latest rating is kept); 1 unrated row; 0 rejected rows" in printed
    assert "Every rating is 1" in printed
    assert "wrong way round" not in printed


READABLE = [case["file"] for case in tomllib.loads((CASES / "cases.toml").read_text("utf-8"))["case"][:15]]


@pytest.mark.parametrize(
    "name", [*READABLE, "doubtful/shop_events.csv", "doubtful/norm_row.csv", "doubtful/small_times"]
)
def test_a_pinned_reading_gives_the_same_rows(preview, tmp_path, name):
    (tmp_path / "pinned.toml").write_text(preview(CASES / name, "--toml")[1], "utf-8")
    assert (
        preview(CASES / name, "--csv", "--config", tmp_path / "pinned.toml")[:2] == preview(CASES / name, "--csv")[:2]
    )


def test_a_pinned_reading_holds_when_the_files_change(preview, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/a.csv").write_text("user,item,date\nAnn,Up,25/03/2024\n")
    Path("in/b.csv").write_text("wer;was;date\nBo;Up;26/03/2024\n")
    Path("recommender.toml").write_text('sources = ["in"]\n[reading.files."b.*"]\nuser_col = 1\nitem_col = 2\n')
    pinned = preview("--toml")[1]
    assert tomllib.loads(pinned)["reading"]["files"]["a.csv"] == {
        "user_col": "user",
        "item_col": "item",
        "separator": ",",
    }
    Path("recommender.toml").write_text(f'sources = ["in"]\n{pinned}')
    Path("in/a.csv").write_text("user,item,date,slot\nAnn,Up,02/03/2024,3\n")
    Path("in/b.csv").write_text("wer;was;date\nBo;Up;04/03/2024\n")
    assert [row["occurred_at"][:10] for row in rows_in(preview("--csv")[1])] == ["2024-03-02", "2024-03-04"]
