-- One row for each of $n users, from the most active down. The steps widen, as the long tail is all alike.
with ranked as (
    select user_id, n_ratings, row_number() over (order by n_ratings desc, user_id) - 1 as place
    from users
    where n_ratings > 0
),

wanted as (
    select greatest(step, floor((select count(*) from ranked) * ((step + 1) / ($n + 1)) ** 2)) as place
    from range($n) as steps (step)
)

select user_id, n_ratings
from ranked semi join wanted using (place)
order by place
