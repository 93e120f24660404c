-- One row: of the old run's rows since $since, the shares of the users, items and pairs that the new run has too.
-- {user} and {item} are the new run's columns for those roles. A large run is judged on one user in $step.
with
old as (
    select distinct user_id, item_id
    from old_rows
    where hash(user_id) % $step::ubigint = 0 and coalesce(epoch(occurred_at) >= $since::double, true)
),

old_users as (
    select distinct user_id from old
),

old_items as (
    select distinct item_id from old
),

new as (
    select {user} as user_id, {item} as item_id from new_rows where hash(new_rows.{user}) % $step::ubigint = 0
),

pairs as (
    select user_id, item_id from old semi join new using (user_id, item_id)
)

select
    (select count(*) from old) as n_pairs,
    (select avg((user_id in (select user_id from new_users where n_ratings > 0))::int) from old_users) as users,
    (select avg((item_id in (select item_id from new_items where n_ratings > 0))::int) from old_items) as items,
    (select count(*) from pairs) / (select count(*) from old) as pairs
