-- One row: the figures of the run whose tables have the prefix this_.
with
rated as (
    select
        count(*) as n,
        avg(rating) as mean_rating,
        stddev_pop(rating) as rating_spread,
        min(rating) as lowest_rating,
        max(rating) as highest_rating
    from this_ratings
),

usual as (
    select
        quantile_disc(rating, [$stray_share, 1 - $stray_share]) as ratings,
        quantile_disc(epoch(occurred_at), [$stray_share, 1 - $stray_share]) as times
    from this_rows
    where hash(file_row_number) % $step::ubigint = 0
),

users as (
    select count(*) as n_users, count(*) filter (n_ratings > 0) as n_active_users from this_users
),

items as (
    select
        count(*) as n_items,
        count(*) filter (n_ratings > 0) as n_active_items,
        count(*) filter (n_ratings > 0 and recommendable) as n_offered_items
    from this_items
),

lists as (
    select count(*) as n_places, count(distinct item_id) as n_items_in_lists from this_recommendations
)

select
    (select count(*) from this_rows) as n_ratings,
    rated.n as n_rated,
    n_users,
    n_items,
    mean_rating,
    rating_spread,
    lowest_rating,
    highest_rating,
    usual.ratings[1] as usual_lowest,
    usual.ratings[2] as usual_highest,
    usual.times[1] as first_time,
    usual.times[2] as last_time,
    n_active_users,
    n_active_items,
    n_offered_items,
    n_places / n_users as list_length,
    n_items_in_lists
from rated, usual, users, items, lists
