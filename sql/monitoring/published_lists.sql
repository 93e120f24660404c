-- One row per asked user and rank, up to $length.
select user_id, rank, item_id
from read_parquet($file, hive_partitioning = false)
semi join asked using (user_id)
where rank <= $length
