-- One row: the most ids that the users or items of one run share with those of the other, as a share of the fewer.
with
old as (
    select 'user' as role, user_id as id from old_users
    union all
    select 'item', item_id from old_items
),

new as (
    select 'user' as role, user_id as id from new_users
    union all
    select 'item', item_id from new_items
),

shared as (
    select old.role as old_role, new.role as new_role, count(*) as n
    from old join new using (id)
    group by all
)

select coalesce(max(
    n / least((select count(*) from old where role = old_role), (select count(*) from new where role = new_role))
), 0) as share
from shared
