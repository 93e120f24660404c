-- One row for each of the $n most-rated items.
select item_id, coalesce(title, item_id) as title
from items
order by n_ratings desc, item_id
limit $n
