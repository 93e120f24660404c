import csv

from recommender.flows.cli.main import main

from recommender.examples import perfumes


def test_csv_has_a_row_for_each_published_figure(prefect_api, capsys):
    assert main(["examples", "--csv"]) == 0
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert list(rows[0]) == ["example", "quantity", "published", "reproduced", "note"]
    assert sum(row["published"] == row["reproduced"] for row in rows) == 63


def test_a_figure_that_differs_fails_the_command(prefect_api, capsys, monkeypatch):
    monkeypatch.setattr(perfumes, "TEST_USERS", [*perfumes.TEST_USERS, "Jameel"])
    assert main(["examples"]) == 1
    printed = capsys.readouterr()
    assert "[1] The test users' biases" in printed.out
    assert "Reproduced 49 of 63" in printed.err
