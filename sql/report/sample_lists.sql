-- One row per user of $users and rank, down to $n.
select
    listed.user_id,
    listed.rank,
    coalesce(listed.title, listed.item_id) as title,
    listed.predicted,
    listed.low,
    listed.high,
    if(reason.item_id = listed.item_id, '(this, before)', coalesce(reason.title, reason.item_id)) as because
from recommendations as listed
left join items as reason on reason.item_id = listed.reason_item_id
where listed.user_id in $users and listed.rank <= $n
order by listed.user_id, listed.rank
