-- One row per item with at least 20 ratings: the 20 that people disagree about most.
with spreads as (
    select item_id, stddev_samp(rating) as spread
    from ratings
    group by item_id
    having count(*) >= 20
)

select items.item_id, items.title, items.n_ratings, items.mean_rating, spreads.spread
from spreads
join items on items.item_id = spreads.item_id
order by spreads.spread desc, items.item_id
limit 20
