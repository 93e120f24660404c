-- One row for each of the $n items whose share of the lists rose most, and of the $n whose share fell most.
with shares as (
    select
        item_id,
        coalesce(max(share) filter (run = 'old'), 0) as before,
        coalesce(max(share) filter (run = 'new'), 0) as after
    from exposure
    group by item_id
),

movers as (
    select if(after > before, 'rose', 'fell') as section, item_id, before, after, after - before as change
    from shares
    where after != before
    qualify row_number() over (partition by section order by abs(change) desc, item_id) <= $n
)

select section, item_id, coalesce(new_items.title, old_items.title) as title, before, after, change
from movers
left join new_items using (item_id)
left join old_items using (item_id)
order by section desc, abs(change) desc, item_id
