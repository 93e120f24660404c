"""The benchmarks themselves are not run here; the measures that they judge by are checked."""

import sys
from math import log2

import numpy as np
import pandas as pd
import pytest

from benchmarks import speed, workspace
from benchmarks.jobs import JOBS
from benchmarks.metrics import future_ndcg, ndcg, rmse, scores_ndcg
from benchmarks.splits import FORWARD, chosen, find_splits
from benchmarks.timing import CommandFailed, Measured, fewest_sweeps, run_command
from recommender import Ratings, RecommenderError


def test_rmse_by_hand():
    assert rmse([1, 5], [4, 1]) == pytest.approx(12.5**0.5)


def test_ndcg_by_hand():
    lists = {"ann": ["a", "b", "c"], "bob": ["a"], "cy": ["a"]}
    relevant = {"ann": {"b", "z"}, "bob": {"a"}, "cy": set(), "unlisted": {"a"}}
    assert ndcg(lists, relevant) == pytest.approx(((1 / log2(3)) / (1 + 1 / log2(3)) + 1 + 0) / 3)


def test_a_future_counts_only_for_known_users_and_liked_items():
    columns = ["user_id", "item_id", "rating"]
    past = pd.DataFrame([("ann", "a", 2), ("bob", "a", 4)], columns=columns)
    future = pd.DataFrame([("ann", "b", 1), ("ann", "c", 3), ("bob", "b", 2), ("new", "c", 5)], columns=columns)
    lists = pd.DataFrame({"user_id": "ann", "item_id": ["c", "b"], "rank": [2, 1]})
    assert future_ndcg(lists, past, future) == pytest.approx(1 / log2(3))


def test_scores_never_list_a_training_item_and_count_only_the_scored_users():
    train = Ratings.from_frame(pd.DataFrame({"user_id": list("uvv"), "item_id": list("abc"), "rating": [5, 4, 3]}))
    test = Ratings.from_frame(pd.DataFrame({"user_id": list("uuv"), "item_id": list("bca"), "rating": [1, 5, 5]}))
    assert scores_ndcg(np.array([[3.0, 2.0, 1.0]]), train, test) == pytest.approx(1 / log2(3))


@pytest.mark.parametrize(("needed", "sweeps", "tried"), [(3, 4, [1, 2, 4]), (99, 8, [1, 2, 4, 8])])
def test_the_search_stops_at_the_fewest_sweeps_that_suffice_and_repeats_only_those(needed, sweeps, tried):
    fits = []
    found = fewest_sweeps(lambda n: fits.append(n) or n, float, lambda quality: quality >= needed, (1, 2, 4, 8))
    assert (found.quality, found.remark, found.timings) == (sweeps, f"{sweeps} sweeps", 5)
    assert fits == tried + [sweeps] * 4


def test_a_split_needs_both_its_files_and_a_name_must_be_one(tmp_path):
    for name in ("shop.past", "shop.future", "half.past", "films.train", "films.test"):
        (tmp_path / f"{name}.csv").touch()
    found = find_splits(tmp_path, FORWARD)
    assert chosen(found, (), tmp_path) == {"shop": (tmp_path / "shop.past.csv", tmp_path / "shop.future.csv")}
    with pytest.raises(RecommenderError, match="half"):
        chosen(found, ("half",), tmp_path)


def test_jobs_without_their_public_data_are_skipped(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("os.environ", {})
    assert speed.main("svd", "sasrec_beauty", "run_small", data=tmp_path, splits=tmp_path) == 0
    assert capsys.readouterr().out.count("| skipped: ") == 3


def test_generated_files_have_the_form_that_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "_kept_folder", lambda: tmp_path)
    timed, untimed, keen = (
        pd.read_csv(workspace.generated((20, 15, 100), form)[0]) for form in ("ratings", "untimed", "keen-user")
    )
    assert untimed.equals(timed.drop(columns="timestamp"))
    assert (len(keen), keen.user_id[::2].nunique()) == (100, 1)
    assert keen.user_id.nunique() > 10


@pytest.mark.parametrize(
    ("job", "ours", "expected"),
    [
        ("als", Measured(1, 0.901), "met"),
        ("als", Measured(1, 0.5), "met"),
        ("als", Measured(1, 0.903), "MISSED: accuracy"),
        ("als", Measured(1, float("nan")), "MISSED: accuracy"),
        ("als", Measured(1.1, 0.9), "MISSED: ratio"),
        ("top_n", Measured(1, 0.5), "MISSED: accuracy"),
        ("implicit_als", Measured(1, 0.895), "met"),
        ("implicit_als", Measured(1, 0.88), "MISSED: accuracy"),
        ("bayes", Measured(0.01, 0.85), "MISSED: accuracy"),
        ("sasrec_1m", Measured(0.1, 0.91), "met"),
        ("sasrec_1m", Measured(0.1, 0.9), "MISSED: accuracy"),
        ("sasrec_1m", Measured(1, 0.91), "MISSED: ratio"),  # the peer was not given its full time
    ],
)
def test_speed_counts_only_with_accuracy(job, ours, expected):
    assert speed.verdict(JOBS[job], ours, Measured(3, 0.9)) == expected


def test_a_commands_peak_memory_is_its_own():
    finished = run_command(sys.executable, "-c", "print(len(b'x' * 50_000_000))")
    assert finished.output == "50000000\n"
    assert 50 < finished.peak_mb < 90


@pytest.mark.parametrize(("code", "message"), [("exit('no good')", "no good"), ("while True: pass", "stopped after")])
def test_a_command_that_fails_or_hangs_says_so(code, message):
    with pytest.raises(CommandFailed, match=message):
        run_command(sys.executable, "-Sc", f"from sys import exit\n{code}", timeout=2)
