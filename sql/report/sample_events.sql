-- One row for each of the $n items that each of $users took most recently.
with theirs as (
    select user_id, item_id, max(occurred_at) as occurred_at, max(position) as position
    from events
    where user_id in $users
    group by user_id, item_id
)

select user_id, coalesce(title, item_id) as title
from theirs inner join items using (item_id)
qualify row_number() over (
    partition by user_id order by theirs.occurred_at desc nulls last, theirs.position desc nulls last, item_id
) <= $n
order by user_id, theirs.occurred_at desc nulls last, theirs.position desc nulls last, item_id
