import pytest
from recommender.flows.cli.main import main

import recommender


def test_generate_is_a_flow_whose_files_read_back_whole(tmp_path, prefect_api, api, capsys):
    ratings, items = tmp_path / "ratings.csv.gz", tmp_path / "items.csv"
    sizes = ["--users", "30", "--items", "20", "--ratings", "257"]
    assert main(["generate", str(ratings), *sizes, "--catalogue", str(items)]) == 0
    assert "257 ratings for 30 users and 20 items" in capsys.readouterr().out
    read = recommender.read_ratings(ratings, items=items)
    assert read.shape[:3] == (30, 20, 257)
    assert read.times is not None
    runs = api.search("flow_runs", flows={"name": {"any_": ["generate"]}})
    assert ("257 ratings", "COMPLETED") in [(run["name"], run["state_type"]) for run in runs]


def test_events_are_written_as_a_log(tmp_path, prefect_api, capsys):
    sizes = ["--users", "5", "--items", "4", "--ratings", "90"]
    assert main(["generate", str(tmp_path / "log.csv"), "--events", *sizes]) == 0
    assert "90 events for 5 users and 4 items" in capsys.readouterr().out
    header, *lines = (tmp_path / "log.csv").read_text().splitlines()
    assert (header, len(lines)) == ("user_id,item_id,event,timestamp", 90)
    assert {line.split(",")[2] for line in lines} == {"view", "cart", "purchase"}


@pytest.mark.parametrize("layout", ["long", "users-in-rows", "items-in-rows"])
def test_a_uniform_survey_reads_back_with_no_options(tmp_path, prefect_api, layout):
    survey = tmp_path / "survey.csv"
    survey.write_text("old")
    options = ["--users", "10", "--items", "8", "--missing-share", "0.2", "--scale", "-2", "2", "--layout", layout]
    assert main(["generate", str(survey), "--uniform", "--force", *options]) == 0
    read = recommender.read_ratings(survey)
    assert (read.shape[:3], read.scale) == ((10, 8, 64), (-2, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine.csv"], "already exists"),
        (["new.csv", "--catalogue", "mine.csv"], "already exists"),
        (["new.csv", "--catalogue", "./new.csv"], "a file of its own"),
        (["new.xlsx"], "which format"),
        ([".", "--force"], "is a folder"),
        (["new.csv", "--events", "--uniform"], "do not go with --events"),
        (["new.csv", "--events", "--layout", "users-in-rows"], "cannot hold events"),
        (["new.csv", "--scale", "0", "9"], "--uniform"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("mine")
    assert main(["generate", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
