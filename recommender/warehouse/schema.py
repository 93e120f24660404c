"""Every published table and column, declared once. The Parquet writers, the catalog and the docs follow this file."""

from typing import Literal, NamedTuple

SqlType = Literal["VARCHAR", "BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "TIMESTAMPTZ", "FLOAT[]"]


class Column(NamedTuple):
    name: str
    type: SqlType
    comment: str
    since: int = 1  # the first format version that has it


class Table(NamedTuple):
    name: str
    comment: str
    columns: tuple[Column, ...]
    attribute_comment: str | None = None  # set where the user's own columns follow the declared ones
    since: int = 1


def _table(name: str, comment: str, *columns: Column, attributes: str | None = None, since: int = 1) -> Table:
    return Table(name, comment, columns, attributes, since)


USER_ID = Column("user_id", "VARCHAR", "The user's id, as in the source.")
ITEM_ID = Column("item_id", "VARCHAR", "The item's id, as in the source.")
TITLE = Column("title", "VARCHAR", "The item's title from --items or from the log, if it has one.")
MODEL = Column("model", "VARCHAR", "The model's name.")
RATING = Column("rating", "DOUBLE", "The rating that the user gave.")
RANK = Column("rank", "INTEGER", "The place in the list, from 1.")
PREDICTED = Column("predicted", "DOUBLE", "The predicted rating, clipped to the scale.")
LOW = Column("low", "DOUBLE", "The lower end of the prediction's 80% interval.")
HIGH = Column("high", "DOUBLE", "The upper end of the prediction's 80% interval.")
N_RATINGS = Column("n_ratings", "BIGINT", "The number of ratings or, in an event log, of events.")
MEAN_RATING = Column("mean_rating", "DOUBLE", "The average rating.")
BIAS = Column("bias", "DOUBLE", "What is added to the average rating for this id.")
FACTORS = Column("factors", "FLOAT[]", "Latent factors. A user's times an item's is the taste term.")
WIDTH = Column("width", "DOUBLE", "How much this id widens or narrows an interval, as a multiplier.")
TEST_RMSE = Column("test_rmse", "DOUBLE", "Root mean squared error on the test ratings.")
TEST_MAE = Column("test_mae", "DOUBLE", "Mean absolute error on the test ratings.")
IMPROVEMENT = Column("improvement_pct", "DOUBLE", "How far test_rmse is below that of `mean`, in percent.")
N_TEST = Column("n_test", "BIGINT", "The number of test ratings.")
IS_PREDICTOR = Column("chosen", "BOOLEAN", "Whether this model is the run's predictor.")
BEYOND_NOISE = Column("beyond_noise", "BOOLEAN", "Whether the gap is more than chance, paired by user.")
PREDICTOR = Column("predictor", "VARCHAR", "The model that predicts ratings, if there are any.")
RANKER = Column("ranker", "VARCHAR", "The model that orders the lists.")
PATH = Column("path", "VARCHAR", "The file's path.")
RUN_ID = Column("run_id", "VARCHAR", "The run's name, and that of its folder.")
STARTED_AT = Column("started_at", "TIMESTAMPTZ", "When the run started.")
STATUS = Column("status", "VARCHAR", "published, held, or publishing while it is being put in place.")
TERMS = (N_RATINGS, BIAS, FACTORS, WIDTH)
NEIGHBOR = (
    RANK,
    Column("neighbor_id", "VARCHAR", "The neighbour's id."),
    Column("similarity", "DOUBLE", "How alike the two are. Higher is closer, and 1 is the most."),
    Column("n_common", "BIGINT", "How many users, or items, the two have in common."),
)

_DATA = (
    _table(
        "ratings",
        "One row per user and item: the latest rating of each pair.",
        USER_ID,
        ITEM_ID,
        RATING,
        Column("rated_at", "TIMESTAMPTZ", "When the rating was given, if the source says."),
    ),
    _table(
        "events",
        "One row per event of an event log, repeats included. Empty where every row is a rating.",
        USER_ID,
        ITEM_ID,
        Column("event", "VARCHAR", "The kind of event, such as view or purchase, if the source says."),
        Column("occurred_at", "TIMESTAMPTZ", "When it happened, if the source says."),
        Column("position", "BIGINT", "Its place in the user's history, if the source says."),
        Column("rating", "DOUBLE", "The rating that came with it, if any."),
        since=2,
    ),
    _table(
        "items",
        "One row per item that was taken or is listed, followed by its attributes.",
        ITEM_ID,
        TITLE,
        N_RATINGS,
        MEAN_RATING,
        Column("listed", "BOOLEAN", "Whether the item is in --items."),
        Column("recommendable", "BOOLEAN", "Whether the run's --items, --where and --exclude let it into lists."),
        attributes="An attribute from --items.",
    ),
    _table(
        "users",
        "One row per user who was active or is listed, followed by their attributes.",
        USER_ID,
        N_RATINGS,
        MEAN_RATING,
        Column("listed", "BOOLEAN", "Whether the user is in --users."),
        attributes="An attribute from --users.",
    ),
    _table(
        "excluded_pairs",
        "One row per pair that --exclude or --unrated-is-seen keeps out of that user's list.",
        USER_ID,
        ITEM_ID,
    ),
    _table(
        "sources",
        "One row per file that the run read.",
        PATH,
        Column("sha256", "VARCHAR", "The hash of the file's bytes."),
        Column("n_rows", "BIGINT", "The number of rows taken from it."),
        Column("role", "VARCHAR", "What the file was given as, such as ratings, items or test."),
        Column("modified_at", "TIMESTAMPTZ", "When the file was last changed."),
    ),
    _table(
        "rejected_rows",
        "One row per source row that could not be read.",
        PATH,
        Column("line", "BIGINT", "The row's line in the file, from 1."),
        Column("reason", "VARCHAR", "What is wrong with it."),
        Column("text", "VARCHAR", "The row's content."),
    ),
)

_RESULTS = (
    _table(
        "recommendations",
        "One row per user and rank: the top N items, which are new to the user unless the run allows repeats.",
        USER_ID,
        RANK,
        ITEM_ID,
        TITLE,
        Column("score", "DOUBLE", "The ranker's score, comparable within one user's list."),
        PREDICTED,
        LOW,
        HIGH,
        Column("cold", "BOOLEAN", "Whether the user or the item has no history."),
        Column(
            "reason_item_id",
            "VARCHAR",
            "The liked item that does most to put this one in the list, if any does.",
            since=2,
        ),
    ),
    _table(
        "predictions",
        "One row per unrated pair: all of them up to a million, and beyond that the recommended ones.",
        USER_ID,
        ITEM_ID,
        PREDICTED,
        LOW,
        HIGH,
    ),
    _table(
        "popular_items",
        "One row per recommendable item: the list that an unknown user gets.",
        RANK,
        ITEM_ID,
        Column("score", "DOUBLE", "The item's popularity: lately, where there are times."),
    ),
    _table("similar_items", "One row per item and rank: its nearest items.", ITEM_ID, *NEIGHBOR),
    _table("similar_users", "One row per user and rank: their nearest users.", USER_ID, *NEIGHBOR),
)

_ACCURACY = (
    _table(
        "rmse_report",
        "One row per model that predicts ratings: its errors.",
        MODEL,
        Column("train_rmse", "DOUBLE", "Root mean squared error on the training ratings."),
        TEST_RMSE,
        TEST_MAE,
        IMPROVEMENT,
        N_TEST,
        Column("fit_seconds", "DOUBLE", "How long the fit on the training ratings took."),
        IS_PREDICTOR,
        Column("rmse_low", "DOUBLE", "The lower end of the confidence interval of test_rmse."),
        Column("rmse_high", "DOUBLE", "The upper end of the confidence interval of test_rmse."),
        Column("gap", "DOUBLE", "The difference in test_rmse from the chosen predictor."),
        BEYOND_NOISE,
        Column("interval_width", "DOUBLE", "The mean width of the model's 80% intervals."),
        Column("interval_coverage", "DOUBLE", "The share of test ratings inside their interval."),
    ),
    _table(
        "ranking_report",
        "One row per model: how well its lists find the test items that users liked.",
        MODEL,
        Column("ndcg", "DOUBLE", "Normalised discounted cumulative gain, averaged over users."),
        Column("recall", "DOUBLE", "The share of a user's liked test items that are in the list."),
        Column("precision", "DOUBLE", "The share of a list that the user liked in the test ratings."),
        Column("coverage", "DOUBLE", "The share of all items that are in someone's list."),
        Column("chosen", "BOOLEAN", "Whether this model is the run's ranker."),
        Column("gap", "DOUBLE", "The difference in ndcg from the chosen ranker."),
        BEYOND_NOISE,
        Column("n_users", "BIGINT", "The number of users whose lists were scored."),
        Column("yardstick", "BOOLEAN", "Whether this is one of the simple lists that a ranker must beat.", since=2),
    ),
    _table(
        "segment_report",
        "One row per model and segment of the test ratings.",
        MODEL,
        Column("segment", "VARCHAR", "Cold users, cold items, a band of activity, or a fold."),
        Column("n", "BIGINT", "The number of test ratings in the segment."),
        Column("rmse", "DOUBLE", "Root mean squared error on them."),
    ),
    _table(
        "test_predictions",
        "One row per model and test rating, predicted without seeing it.",
        MODEL,
        USER_ID,
        ITEM_ID,
        RATING,
        PREDICTED,
    ),
    _table(
        "tuning_trials",
        "One row per model and set of settings tried on validation.",
        MODEL,
        Column("trial", "INTEGER", "The trial's number."),
        Column("settings", "VARCHAR", "The settings tried, as JSON."),
        Column("metric", "VARCHAR", "What was measured."),
        Column("value", "DOUBLE", "Its value on the validation ratings."),
        Column("chosen", "BOOLEAN", "Whether these settings were kept."),
    ),
)

_PARAMETERS = (
    _table("user_biases", "One row per published model and user.", MODEL, USER_ID, BIAS),
    _table("item_biases", "One row per published model and item.", MODEL, ITEM_ID, BIAS),
    _table("user_factors", "One row per published model and user.", MODEL, USER_ID, FACTORS),
    _table("item_factors", "One row per published model and item.", MODEL, ITEM_ID, FACTORS),
    _table("user_terms", "One row per user: their part in the macros' sums.", USER_ID, *TERMS),
    _table("item_terms", "One row per item: its part in the macros' sums.", ITEM_ID, *TERMS),
    _table(
        "scoring",
        "One row: the constants that the macros predict with.",
        PREDICTOR,
        RANKER,
        Column("top", "INTEGER", "The length of the published lists."),
        Column("additive", "BOOLEAN", "Whether the terms are the predictor's own. If not, they are `baseline`'s."),
        Column("average", "DOUBLE", "The term that every prediction starts from."),
        Column("scale_low", "DOUBLE", "The lowest rating on the scale."),
        Column("scale_high", "DOUBLE", "The highest rating on the scale."),
        Column("below", "DOUBLE", "From an unclipped prediction to its interval's lower end, at width 1."),
        Column("above", "DOUBLE", "From an unclipped prediction to its interval's upper end, at width 1."),
        Column("cold_user_width", "DOUBLE", "The width of an unknown user."),
        Column("cold_item_width", "DOUBLE", "The width of an unknown item."),
        Column("liked", "DOUBLE", "The lowest rating that counts as liked.", since=2),
        Column("repeats", "BOOLEAN", "Whether a list may hold what its user already has.", since=2),
        Column("correlation", "BOOLEAN", "Whether the similarity in `similar_items` is a correlation.", since=2),
    ),
)

_STAGES = _table(
    "stages",
    "One row per stage of the run.",
    Column("stage", "VARCHAR", "The stage's name."),
    Column("seconds", "DOUBLE", "How long it took."),
    Column("peak_memory_mb", "DOUBLE", "The most memory that the process held during it, in megabytes."),
)

_HISTORY = (
    _table(
        "runs",
        "One row per finished run of the warehouse, including those whose folders are gone.",
        RUN_ID,
        STARTED_AT,
        Column("finished_at", "TIMESTAMPTZ", "When the run finished."),
        STATUS,
        Column("reason", "VARCHAR", "Why the run was held."),
        N_RATINGS,
        Column("n_users", "BIGINT", "The number of users."),
        Column("n_items", "BIGINT", "The number of items."),
        MEAN_RATING,
        PREDICTOR,
        RANKER,
        TEST_RMSE,
        Column("seconds", "DOUBLE", "How long the run took."),
        Column("kept", "BOOLEAN", "Whether the run's folder still exists."),
        Column("previous_run_id", "VARCHAR", "The run that was current when this one ran."),
    ),
    _table(
        "rmse_history",
        "One row per run and model that predicts ratings.",
        RUN_ID,
        STARTED_AT,
        STATUS,
        MODEL,
        TEST_RMSE,
        TEST_MAE,
        IMPROVEMENT,
        N_TEST,
        IS_PREDICTOR,
    ),
    _table(
        "ranking_history",
        "One row per run and model: how good its lists were.",
        RUN_ID,
        STARTED_AT,
        STATUS,
        MODEL,
        Column("ndcg", "DOUBLE", "Normalised discounted cumulative gain, averaged over users."),
        Column("chosen", "BOOLEAN", "Whether this model is the run's ranker."),
        Column("split", "VARCHAR", "How the test was held out. Compare ndcg only within one method."),
    ),
    _table(
        "live_report",
        "One row per earlier published run and list: its top ten, scored on what arrived after it.",
        RUN_ID,
        STARTED_AT,
        MODEL,
        Column("n_users", "BIGINT", "How many of the run's users have liked something since, and were scored."),
        Column("ndcg", "DOUBLE", "Normalised discounted cumulative gain, averaged over those users."),
        Column("hit_rate", "DOUBLE", "The share of those users who went on to like an item of their list."),
        Column("chosen", "BOOLEAN", "Whether these are the lists that the run published."),
        Column("yardstick", "BOOLEAN", "Whether these are the lists of the run's yardstick."),
        Column("beyond_noise", "BOOLEAN", "Whether the gap in ndcg to the published lists is more than chance."),
        Column("scored_by", "VARCHAR", "The later run whose data they were last scored on."),
        since=2,
    ),
)

# Views with no file of their own.
KEPT_RECOMMENDATIONS = _table(
    "kept_recommendations",
    "One row per kept run, user and rank: the lists of every run that still has its folder, held ones too.",
    RUN_ID,
    USER_ID,
    RANK,
    ITEM_ID,
    TITLE,
)
IN_PLACE = _table(
    "in_place",
    "One row, or an error if this catalog is a copy that still names the original's files.",
    Column("ok", "BOOLEAN", "Always true."),
)

RUN_TABLES = {table.name: table for table in (*_RESULTS, *_DATA, *_ACCURACY, *_PARAMETERS, _STAGES)}
HISTORY_TABLES = {table.name: table for table in _HISTORY}
TABLES = RUN_TABLES | HISTORY_TABLES
