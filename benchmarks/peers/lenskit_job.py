"""LensKit's whole job: load, split, fit, test, top 10 for all. It prints its version and the test RMSE.

lenskit_job.py RATINGS OUT FACTORS EPOCHS THREADS. It does a little less than the product: it does not refit on
everything, and the few users with no test rating get no list.
"""

import sys
from importlib.metadata import version

import pandas as pd
from lenskit import batch, topn_pipeline  # type: ignore[import-not-found]
from lenskit.als import BiasedMFScorer  # type: ignore[import-not-found]
from lenskit.data import ItemListCollection, from_interactions_df  # type: ignore[import-not-found]

TEST_SHARE = 0.2
PENALTY = 0.05  # tuned for the ten million generated ratings; its default is 0.1


def main(ratings_file: str, out: str, factors: int, epochs: int, threads: int) -> None:
    ratings = pd.read_csv(ratings_file, engine="pyarrow")
    held_out = ratings.groupby("user_id").timestamp.rank(method="first", ascending=False, pct=True) <= TEST_SHARE
    train, test = ratings[~held_out], ratings[held_out]
    scorer = BiasedMFScorer(embedding_size=factors, epochs=epochs, regularization=PENALTY, user_embeddings="prefer")
    pipeline = topn_pipeline(scorer, predicts_ratings=True, n=10)
    pipeline.train(from_interactions_df(train))
    asked = ItemListCollection.from_df(test[["user_id", "item_id", "rating"]], "user_id")
    runner = batch.BatchPipelineRunner(n_jobs=threads)  # one pool of workers for both questions
    runner.predict()
    runner.recommend(n=10)
    answers = runner.run(pipeline, asked)
    answers.output("recommendations").save_parquet(out)
    predicted = answers.output("predictions").to_df()
    errors = predicted.score.clip(train.rating.min(), train.rating.max()) - predicted.rating
    print(version("lenskit"), (errors**2).mean(skipna=False) ** 0.5)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
