-- One row: the shares of the old run's rows since $since that the new run has, with their rating: under the same
-- {role}, under any, and by chance if each {role} were dealt out at random. A large run is judged on one user in $step.
with
old as (
    select distinct user_id, item_id, coalesce(rating, 'inf') as rating
    from old_rows
    where hash(user_id) % $step::ubigint = 0 and coalesce(epoch(occurred_at) >= $since::double, true)
),

new as (
    select distinct user_id, item_id, coalesce(rating, 'inf') as rating
    from new_rows
    where hash(user_id) % $step::ubigint = 0
),

old_counts as (
    select {other}, rating, count(*) as n_old from old group by all
),

new_counts as (
    select {other}, rating, count(*) as n_new from new group by all
),

total as (
    select greatest(count(*), 1) as n from old
)

select
    (select count(*) from old semi join new using (user_id, item_id, rating)) / (from total) as same,
    coalesce(sum(least(n_old, n_new)), 0) / (from total) as under_any,
    coalesce(sum(n_old * n_new) / (select count(distinct {role}) from new), 0) / (from total) as by_chance
from old_counts join new_counts using ({other}, rating)
