"""A model in a file of the working folder, through the real commands."""

import pytest

import recommender

SOURCE = """
import numpy as np, recommender

class Rare(recommender.Model):
    class Settings(recommender.ModelSettings):
        sign: int = 1

    def fit(self, context):
        self.scores = self.settings.sign * self.train.item_counts.astype(np.float32)

    def score(self, users, items):
        return np.tile(self.scores[items], (len(users), 1))
"""


@pytest.fixture
def folder(module_shell):
    (module_shell.folder / "mine.py").write_text(SOURCE)
    (module_shell.folder / "recommender.toml").write_text('models = ["mine:Rare"]\nRare.sign = -1\ndask.workers = 1')
    for name in ("recommender", "numpy", "bottleneck"):  # pandas imports the last if it can
        (module_shell.folder / f"{name}.py").write_text("raise SystemExit('shadowed')")
    return module_shell.folder


def test_it_is_served_and_fitted_on_dask_and_asked_only_with_leave(module_shell, folder, example, serve, eventually):
    served = serve(module_shell, example / "ratings.csv")
    try:
        [deployment] = served.api.search("deployments")
        run = served.api("POST", f"deployments/{deployment['id']}/create_flow_run")
        ended = ("COMPLETED", "FAILED", "CRASHED")
        eventually(lambda: served.api("GET", f"flow_runs/{run['id']}")["state_type"] in ended)
    finally:
        served.terminate()
        said = served.communicate(timeout=120)
    assert (folder / "warehouse/current").exists(), said
    lists = recommender.open(folder / "warehouse").sql("from recommendations join items using (item_id)")
    assert lists.score.lt(0).all()

    refused = module_shell("recommend", "7", "-n", 20)
    assert "--import mine" in refused.communicate(timeout=120)[1]
    allowed = module_shell("recommend", "7", "-n", 20, "--import", "mine", "--csv")
    assert len(allowed.communicate(timeout=120)[0].splitlines()) == 21
    assert (refused.returncode, allowed.returncode) == (1, 0)
