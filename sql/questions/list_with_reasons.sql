-- One row per row of `listed`, with its title and that of its reason.
select
    listed.user_id,
    listed.rank,
    listed.item_id,
    items.title,
    listed.score,
    listed.predicted,
    listed.low,
    listed.high,
    listed.cold,
    listed.reason_item_id as because_id,
    coalesce(reason.title, listed.reason_item_id) as because
from listed
join items on items.item_id = listed.item_id
left join items as reason on reason.item_id = listed.reason_item_id
order by listed.user_id, listed.rank
