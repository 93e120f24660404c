-- One row per rating by one of $users that is either of one of $items or among that user's $n highest.
with theirs as (
    select user_id, item_id, rating from ratings where user_id in $users
)

select user_id, item_id, coalesce(title, item_id) as title, rating
from theirs inner join items using (item_id)
qualify row_number() over (partition by user_id order by rating desc, n_ratings desc, item_id) <= $n or item_id in $items
order by user_id, rating desc, n_ratings desc, item_id
