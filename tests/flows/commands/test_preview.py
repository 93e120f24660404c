import csv
import io
import tomllib

from recommender.flows.cli.main import main


def triples(text):
    return sorted((row["user_id"], row["item_id"], float(row["rating"])) for row in csv.DictReader(io.StringIO(text)))


def test_the_shared_cases(shared, capsys):
    folder = shared / "inputs"
    for case in tomllib.loads((folder / "cases.toml").read_text("utf-8"))["case"]:
        status = main(["preview", str(folder / case["file"]), "--csv", *case.get("options", [])])
        printed = capsys.readouterr()
        if "error" in case:
            assert status == 1 and case["error"] in printed.err, case
        else:
            assert triples(printed.out.replace(",'=", ",=")) == triples(
                (folder / case["same_as"]).read_text("utf-8")
            ), case


def test_the_account_of_a_reading(tmp_path, capsys):
    (tmp_path / "r.csv").write_text("user,item,rating\n\x1b[2JAnn,=Up,1\nBo,Heat,1\nBo,Heat,1\nBo,Jaws,-1\n")
    assert main(["preview", str(tmp_path), "--missing", "-1"]) == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert "items such as '=Up', 'Heat'" in printed
    assert "2 ratings by 2 users of 2 items, on a scale of 1 to 1; sparsity 50.0%" in printed
    assert "1 repeated pair (the latest rating is kept); 1 unrated row; 0 rejected rows" in printed
    assert "RMSE means nothing" in printed
