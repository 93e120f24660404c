-- One row: how many recommendations the run's filters should have kept out.
with not_recommendable as (
    select count(*) as n
    from recommendations
    anti join (select item_id from items where recommendable) using (item_id)
),

excluded as (
    select count(*) as n
    from recommendations
    semi join excluded_pairs using (user_id, item_id)
)

select not_recommendable.n + excluded.n as n_faults
from not_recommendable, excluded
