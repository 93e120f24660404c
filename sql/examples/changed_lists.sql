-- One row per user whose list holds other items than in the run before. No rows if that run is no longer kept.
with earlier as (
    select user_id, item_id, rank
    from kept_recommendations
    where run_id = (select previous_run_id from runs where run_id = this_run())
),

changes as (
    select user_id, item_id, latest.rank as new_rank, earlier.rank as old_rank
    from recommendations as latest
    full join earlier using (user_id, item_id)
    where (latest.rank is null or earlier.rank is null) and exists (select 1 from earlier)
)

select
    user_id,
    count(new_rank) as n_added,
    list(item_id order by new_rank) filter (new_rank is not null) as added,
    list(item_id order by old_rank) filter (old_rank is not null) as dropped
from changes
group by user_id
order by n_added desc, user_id
