import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recommender
from recommender import RecommenderError
from recommender.pipeline.config import load_settings

SOURCE = """
import numpy as np, pathlib, recommender

pathlib.Path("imported").touch()

class Shrunk(recommender.Predictor):
    class Settings(recommender.ModelSettings):
        damping: float = 5.0

    def fit(self, context):
        totals = np.bincount(self.train.item_index, self.train.values - self.train.mean, self.train.n_items)
        self.offsets = totals / (self.train.item_counts + self.settings.damping)

    def predict(self, users, items):
        return self.train.mean + recommender.or_zero(self.offsets, items)
"""


class ItemMean(recommender.Predictor):
    class Settings(recommender.ModelSettings):
        damping: float = 1.0

    def fit(self, context):
        totals = np.bincount(self.train.item_index, self.train.values - self.train.mean, self.train.n_items)
        self.offsets = totals / (self.train.item_counts + self.settings.damping)

    def predict(self, users, items):
        return self.train.mean + recommender.or_zero(self.offsets, items)


class Counts(recommender.Model):
    def fit(self, context):
        self.counts = self.train.item_counts / 1.0

    def score(self, users, items):
        return np.tile(self.counts[items], (len(users), 1))


@pytest.fixture
def folder(tmp_path, monkeypatch, planted):
    (tmp_path / "shrinking.py").write_text(SOURCE)
    planted.to_frame().to_parquet(tmp_path / "ratings.parquet")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("recommender.models.own._imported", {})
    yield tmp_path
    sys.modules.pop("shrinking", None)


def forget_the_module():
    del sys.modules["shrinking"]
    Path("imported").unlink()


def test_it_is_used_like_one_of_ours(planted, tmp_path):
    model = ItemMean(damping=1e-9).fit(planted)
    found = model.predict(planted)
    np.testing.assert_allclose(found.predicted, found.groupby("item_id").rating.transform("mean"))
    model.save(tmp_path)
    loaded = recommender.load(tmp_path)
    assert repr(loaded) == "ItemMean(damping=1e-09)"
    pd.testing.assert_frame_equal(loaded.recommend(), model.recommend())
    with pytest.raises(RecommenderError, match="Did you mean 'damping'"):
        ItemMean(dampng=1)


def test_it_is_a_part_of_a_blend_that_is_saved_and_fitted_again(planted, tmp_path):
    blend = recommender.Hybrid(models=[ItemMean(damping=1e9), ItemMean(damping=2), "mean"]).fit(planted)
    assert blend.rmse(planted) == pytest.approx(ItemMean(damping=2).fit(planted).rmse(planted), rel=0.02)
    blend.save(tmp_path)
    assert recommender.load(tmp_path).rmse(planted) == blend.rmse(planted)
    assert recommender.load(tmp_path).fit(planted).rmse(planted) == blend.rmse(planted)


def test_it_is_a_signal_of_next(shop):
    quick = {"trees": 5, "sequence": {"epochs": 0.1}, "implicit_als": {"epochs": 1}}
    model = recommender.Next(signals=[Counts], **quick).fit(shop)
    assert "Counts" in [part.name for part, _ in model._model.nominators()]
    assert len(model.recommend()) == 10 * shop.n_users


def test_a_class_that_no_module_holds_is_compared_saved_and_run(planted, folder):
    class Local(ItemMean):
        name = "local"

    board = recommender.compare(planted, [Local, ItemMean(), Counts], "random").set_index("model")
    assert board.test_rmse["local"] == board.test_rmse["ItemMean"] < board.test_rmse["mean"]
    Local().fit(planted).save("saved")
    assert recommender.load("saved").kind is Local
    run = recommender.run("ratings.parquet", models=[Local(damping=9), recommender.Baseline(damping=3), "mean"])
    assert set(run.table("rmse_report").model) == {"local", "baseline_2", "mean"}


def test_a_notebooks_model_is_loaded_once_it_is_in_a_file(folder):
    code = f"{SOURCE}\nShrunk().fit(recommender.read_ratings('ratings.parquet')).save('saved')"
    subprocess.run([sys.executable, "-c", code.replace("Shrunk", "Moved")], check=True)
    with pytest.raises(RecommenderError, match="defined in a notebook"):
        recommender.load("saved")
    exec(SOURCE.replace("Shrunk", "Moved"), names := {"__name__": "elsewhere"})
    assert recommender.load("saved").kind is names["Moved"]


def test_settings_name_it_with_a_section_and_as_a_part(folder, monkeypatch):
    Path("own.toml").write_text('models = ["hybrid"]\nhybrid.models = ["shrinking:Shrunk"]\nShrunk.damping = [2, 3]')
    monkeypatch.chdir(folder.parent)
    path = list(sys.path)
    settings = load_settings(folder / "own.toml", {"sources": ["x.csv"]})
    assert [one.damping for one in settings.grids()["Shrunk"]] == [2, 3]
    assert settings.hybrid.models == ("Shrunk",)
    assert sys.path == path


def test_the_working_folder_shadows_nothing(folder):
    Path("this.py").write_text("raise SystemExit")  # the name of a standard module
    with pytest.raises(RecommenderError, match=r"no class 'Mine' in .*python3.*this\.py"):
        load_settings(None, {"sources": ["x.csv"], "models": "this:Mine"})


@pytest.mark.parametrize(
    ("source", "address", "message"),
    [
        ("", "absent:Mine", "No module named 'absent'"),
        ("", "shrinking.py:Mine", "not the name of a module"),
        ("\n1 / 0", "shrinking:Mine", r"ZeroDivisionError.*shrinking.py, line 2"),
        ("class Mine: ...", "shrinking:Mine", "not a subclass"),
        ("import recommender\nclass Mine(recommender.Predictor): ...", "shrinking:Mine", "must define fit and predict"),
        (f"{SOURCE}    name = '../up'", "shrinking:Shrunk", "unlike '../up'"),
        (f"{SOURCE}    name = 'ratings'", "shrinking:Shrunk", "is taken"),
        (f"{SOURCE}class Two(Shrunk): name = 'Shrunk'", "shrinking:Shrunk,shrinking:Two", "Two models are called"),
    ],
)
def test_a_mistake_in_it_is_one_message(folder, source, address, message):
    Path("shrinking.py").write_text(source)
    with pytest.raises(RecommenderError, match=message):
        load_settings(None, {"sources": ["x.csv"], "models": address})


def test_nothing_that_was_saved_causes_an_import(folder, planted, monkeypatch):
    from recommender.flows.cli.main import main

    recommender.Hybrid(models=["shrinking:Shrunk"]).fit(planted).save("saved")
    recommender.run("ratings.parquet", models="shrinking:Shrunk")
    forget_the_module()
    with monkeypatch.context() as patch:
        patch.syspath_prepend(folder)
        with pytest.raises(RecommenderError, match="import shrinking first"):
            recommender.load("saved")
        patch.setattr("recommender.flows.cli.commands.forget._erase_from_prefect", list)
        assert main(["sql", "from recommendations limit 1"]) == 0
        assert main(["recommend", "7", "-n", "30"]) == main(["forget", "7"]) == 1
        assert not Path("imported").exists()
        assert main(["forget", "--import", "shrinking", "7"]) == 0
    assert recommender.open().sql("from users where user_id = '7'").empty
    forget_the_module()
    monkeypatch.setenv("RECOMMENDER_IMPORT", "shrinking")
    assert main(["recommend", "8", "-n", "30"]) == 0


def test_an_edit_to_its_file_is_a_change(folder):
    from recommender.warehouse.history import History
    from recommender.warehouse.layout import Warehouse

    for source in (SOURCE, SOURCE, f"{SOURCE}# edited"):
        Path("shrinking.py").write_text(source)
        recommender.run("ratings.parquet", models="shrinking:Shrunk")
    first, same, edited = (attempt.fingerprint for attempt in History(Warehouse("warehouse")).attempts)
    assert first == same != edited


def test_a_plain_ranker_keeps_the_contract():
    assert "events give full lists that survive saving" in recommender.check_model(Counts)


class Careless(ItemMean):
    def fit(self, context):
        super().fit(context)
        self.offsets += np.random.default_rng().normal(0, 0.3, len(self.offsets))
        self.seen = {1}

    def predict(self, users, items):
        return self.train.mean + self.offsets[items]


def test_the_contract_names_what_a_careless_model_does_wrong():
    with pytest.raises(AssertionError) as raised:
        recommender.check_model(Careless)
    for fault in ("unknown item is taken for the last", "draw from context.seed", "seen is a set", "100 times as"):
        assert fault in str(raised.value)


@pytest.mark.parametrize(
    ("predicted", "message"),
    [(lambda n: np.full(n, np.nan), "not a finite number"), (lambda n: 3.0, "not a float")],
)
def test_a_broken_prediction_is_refused_and_not_ranked(planted, predicted, message):
    class Broken(ItemMean):
        def predict(self, users, items):
            return predicted(len(users))

    with pytest.raises(RecommenderError, match=f"Broken.*{message}"):
        recommender.compare(planted, [Broken, "baseline"])
