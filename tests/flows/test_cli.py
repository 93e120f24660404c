import inspect
import subprocess
import sys

import pytest
from recommender.flows.cli.main import COMMANDS, build_app, main

HEAVY = {"prefect", "numba", "pandas", "scipy", "matplotlib"}


def modules_loaded_by(*arguments):
    code = "import sys; from recommender.flows.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).split())


def test_short_commands_load_no_heavy_library(tmp_path):
    assert not modules_loaded_by("--help") & {*HEAVY, "numpy", "pydantic", "duckdb"}
    assert not modules_loaded_by("run", "--help") & HEAVY
    assert not modules_loaded_by("status", "--warehouse", str(tmp_path)) & HEAVY


def test_output_is_utf_8_whatever_the_locale(tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item,rating\nZoë,Amélie,4\n", encoding="utf-8")
    code = "from recommender.flows.cli.main import main; main(['preview', 'ratings.csv', '--csv'])"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert "Zoë,Amélie" in printed.decode()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_takes_a_warehouse(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"Usage: recommender {command}" in capsys.readouterr().out
    assert "warehouse" in inspect.signature(build_app()[command].default_command).parameters


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "Name the rating files"),
        (["run", "missing.csv"], "No file matches"),
        (["run", "a.csv", "--models", "asl"], "Did you mean 'als'"),
        (["serve", "a.csv", "--set", "als.facters=2"], "Did you mean 'als.factors'"),
        (["status", "--max-age", "3 months"], "such as 90m"),
        (["promote", "yesterday"], "Unknown run"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(arguments, message, tmp_path, monkeypatch, capsys, prefect_home):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 1
    out, err = capsys.readouterr()
    assert message in err
    assert (out, err.count("\n")) == ("", 1)
    assert not list(tmp_path.iterdir())


def test_a_bad_reading_option_is_worded_for_people(capsys):
    with pytest.raises(SystemExit):
        main(["run", "a.csv", "--scale", "5", "1"])
    assert capsys.readouterr().err.startswith("Error: --scale: give the lowest rating")


def test_a_run_that_cannot_start_raises_the_alarm(warehouse, example, plain_run, capsys, prefect_home):
    plain_run(warehouse, example / "ratings.csv")
    assert main(["run", str(example / "never-came.csv"), "--warehouse", str(warehouse.root)]) == 1
    capsys.readouterr()
    assert main(["status", "--csv", "--warehouse", str(warehouse.root)]) == 1
    out, err = capsys.readouterr()
    assert [line.split(",")[1:3] for line in out.splitlines()[1:]] == [["True", "published"], ["False", "failed"]]
    assert "never-came.csv" in err


def test_so_does_one_whose_command_line_is_wrong(warehouse, example, plain_run, capsys):
    def alarm_after(*words):
        with pytest.raises(SystemExit, match="1"):
            main([*words, f"--warehouse={warehouse.root}"])
        assert capsys.readouterr().err.count("Error: ") == 1
        return main(["status", "--warehouse", str(warehouse.root)]), capsys.readouterr().err

    plain_run(warehouse, example / "ratings.csv")
    assert alarm_after("recommend", "--bogus") == (0, "")
    for command, *words in (("run", "--topp", "5"), ("run", "--top", "many"), ("serve", "--port", "0")):
        status, said = alarm_after(command, "ratings.csv", *words)
        assert (status, words[0] in said) == (1, True)
