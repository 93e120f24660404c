-- One row per kept run, user and rank.
select
    parse_filename(parse_dirpath(filename)) as run_id,
    user_id,
    rank,
    item_id,
    title
from read_parquet(every_run_file('recommendations'), filename = true, hive_partitioning = false)
