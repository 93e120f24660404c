-- One row per item that may be recommended and is in no list: the 20 most rated.
select items.item_id, items.title, items.n_ratings, items.mean_rating
from items
anti join recommendations on recommendations.item_id = items.item_id
where items.recommendable
order by items.n_ratings desc, items.item_id
limit 20
