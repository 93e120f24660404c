-- One row. Each column becomes a macro of that name. It reads the files, as the views refuse a catalog built aside.
select
    coalesce(min(top), 0) as published_top,
    coalesce(bool_and(additive), false) as is_additive,
    -- Format 1 did not record it, and put every similarity in words.
    coalesce(bool_and(correlation), true) as similarity_is_correlation,
    count(predictor) > 0 as has_predictor,
    coalesce((select factors is not null from read_parquet(run_file('item_terms')) limit 1), false) as has_factors
from (
    from read_parquet(run_file('scoring'), hive_partitioning = false)
    union all by name
    select cast(null as boolean) as correlation where false
)
