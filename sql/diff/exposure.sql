-- One row per run and item in its lists: how many of them hold it, and what share that is.
with counts as (
    select 'old' as run, item_id, count(*) as n_lists from old_lists group by item_id
    union all
    select 'new', item_id, count(*) from new_lists group by item_id
),

sizes as (
    select
        'old' as run,
        (select count(*) from old_lists where rank = 1) as n_users,
        (select count(*) from old_items where recommendable) as n_offered
    union all
    select 'new', (select count(*) from new_lists where rank = 1), (select count(*) from new_items where recommendable)
)

select run, item_id, n_lists, n_lists / n_users as share, n_offered
from counts
join sizes using (run)
