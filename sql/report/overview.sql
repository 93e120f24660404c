-- One row: the size of the data.
with rated as (
    select count(*) as n_ratings, min(rating) as lowest, max(rating) as highest from ratings
),

raters as (
    select
        count(*) as n_users,
        quantile_disc(n_ratings, 0.5) as typical_user,
        sum(n_ratings * mean_rating) / sum(n_ratings) as mean_rating
    from users
    where n_ratings > 0
),

catalogue as (
    select count(*) as n_items, quantile_disc(n_ratings, 0.5) as typical_item from items where n_ratings > 0
)

select n_ratings, lowest, highest, mean_rating, n_users, typical_user, n_items, typical_item
from rated, raters, catalogue
