-- One row per item: the 20 with the highest bias among the less rated half of those with at least 3 ratings.
with rated as (
    select items.item_id, items.title, items.n_ratings, items.mean_rating, item_terms.bias
    from items
    join item_terms on item_terms.item_id = items.item_id
    where items.n_ratings >= 3
)

select item_id, title, n_ratings, mean_rating, bias
from rated
where n_ratings <= (select median(n_ratings) from rated)
order by bias desc, item_id
limit 20
