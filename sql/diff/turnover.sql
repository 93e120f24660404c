-- One row: how the lists changed. The shares are of the users who have a list in both runs.
with old as (
    select user_id, list(item_id) as items, arg_min(item_id, rank) as first_item from old_lists group by user_id
),

new as (
    select user_id, list(item_id) as items, arg_min(item_id, rank) as first_item from new_lists group by user_id
),

shared as (
    select
        len(old.items) as n_before,
        len(new.items) as n_after,
        len(list_intersect(old.items, new.items)) as n_kept,
        old.first_item != new.first_item as has_new_first
    from old
    join new using (user_id)
)

select
    count(*) as n_users_in_both,
    (select count(*) from new) - count(*) as n_users_gained,
    (select count(*) from old) - count(*) as n_users_lost,
    avg((n_kept < greatest(n_before, n_after))::int) as share_of_lists_changed,
    avg(has_new_first::int) as share_with_new_first_item,
    1 - sum(n_kept) / sum(n_after) as share_of_entries_new
from shared
