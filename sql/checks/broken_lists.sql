-- One row: how many lists have ranks that do not run from 1.
with broken as (
    select user_id
    from recommendations
    group by user_id
    having min(rank) <> 1 or max(rank) <> count(*)
)

select count(*) as n_faults
from broken
