-- One row for each of $n items, evenly spaced among the best known: the very top ones are mostly rated already.
select item_id, coalesce(title, item_id) as title
from items
qualify (row_number() over (order by n_ratings desc, item_id) - 1) % least(greatest(count(*) over () // $n, 1), 10) = 0
order by n_ratings desc, item_id
limit $n
