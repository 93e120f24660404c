-- One row: the size of the data. The ratings' range and mean are null where there are none.
with rated as (
    select min(rating) as lowest, max(rating) as highest, avg(rating) as mean_rating from ratings
),

active as (
    select sum(n_ratings)::bigint as n_rows, count(*) as n_users, quantile_disc(n_ratings, 0.5) as typical_user
    from users
    where n_ratings > 0
),

catalogue as (
    select count(*) as n_items, quantile_disc(n_ratings, 0.5) as typical_item from items where n_ratings > 0
)

select
    case when exists (from events) then 'event' else 'rating' end as row_name,
    n_rows, lowest, highest, mean_rating, n_users, typical_user, n_items, typical_item
from rated, active, catalogue
