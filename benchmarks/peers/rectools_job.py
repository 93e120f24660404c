"""RecTools' SASRec, trained on the CPU until its time is up: rectools_job.py PAST FOLDER SECONDS SETTINGS

SETTINGS is JSON, for SASRecModel. At even steps of the time it writes every user's top 10 to FOLDER/SECONDS-EPOCHS.csv.
Only training is on its clock: not its imports, nor reading the file, nor making the lists.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd
from pytorch_lightning import Trainer, seed_everything  # type: ignore[import-not-found]
from pytorch_lightning.callbacks import LambdaCallback  # type: ignore[import-not-found]
from rectools.dataset import Dataset  # type: ignore[import-not-found]
from rectools.models import SASRecModel  # type: ignore[import-not-found]

CHECKPOINTS = 6


def main(past_file: str, folder: Path, budget: float, settings: dict[str, Any]) -> None:
    seed_everything(0, verbose=False)
    past = pd.read_csv(past_file, dtype={"user_id": str, "item_id": str})
    dataset = Dataset.construct(past.assign(weight=1.0, datetime=pd.to_datetime(past.pop("position"), unit="s")))
    due = [budget * step / CHECKPOINTS for step in range(1, CHECKPOINTS + 1)]
    started = time.perf_counter()

    def after_batch(trainer: Any, network: Any, *_: object) -> None:
        nonlocal started
        if (seconds := time.perf_counter() - started) < due[0]:
            return
        model.is_fitted = True  # or it would refuse to recommend
        lists = model.recommend(past.user_id.unique(), dataset, 10, filter_viewed=True, on_unsupported_targets="ignore")
        lists.to_csv(folder / f"{seconds:.3f}-{trainer.global_step / trainer.num_training_batches:.1f}.csv")
        network.train()
        del due[0]
        trainer.should_stop = not due
        started = time.perf_counter() - seconds

    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    model = SASRecModel(recommend_torch_device="cpu", **settings)
    model._trainer = Trainer(  # its documented way to set one
        accelerator="cpu", max_epochs=-1, callbacks=LambdaCallback(on_train_batch_end=after_batch), **quiet
    )
    model.fit(dataset)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]), json.loads(sys.argv[4]))
