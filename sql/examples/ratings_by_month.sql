-- One row per month (UTC) in which something was rated.
select
    strftime(make_timestamp(epoch_us(rated_at)), '%Y-%m') as month,
    count(*) as n_ratings,
    count(distinct user_id) as n_users,
    avg(rating) as mean_rating
from ratings
where rated_at is not null
group by month
order by month
