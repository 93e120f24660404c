-- One row per item: the 20 that are in the most lists.
select
    item_id,
    title,
    count(*) as n_lists,
    count(*) / (select count(distinct user_id) from recommendations) as share_of_lists,
    avg(rank) as mean_rank
from recommendations
group by item_id, title
order by n_lists desc, item_id
limit 20
