-- One row per user with at least 10 ratings: the 20 who rate furthest below others who rated the same items.
with gaps as (
    select
        ratings.user_id,
        ratings.rating,
        ratings.rating - (items.mean_rating * items.n_ratings - ratings.rating) / (items.n_ratings - 1) as gap
    from ratings
    join items on items.item_id = ratings.item_id
    where items.n_ratings > 1
)

select user_id, count(*) as n_ratings, avg(rating) as mean_rating, avg(gap) as gap_to_others
from gaps
group by user_id
having count(*) >= 10
order by gap_to_others, user_id
limit 20
