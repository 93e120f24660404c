-- One row per user of $users and rank, down to $n.
select user_id, rank, coalesce(title, item_id) as title, predicted, low, high
from recommendations
where user_id in $users and rank <= $n
order by user_id, rank
