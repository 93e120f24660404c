-- One row per rank: the items most like an item, as far as similar_items goes.
create macro similar_to(item, n := 10) as table
select
    neighbors.item_id,
    neighbors.rank,
    neighbors.neighbor_id,
    items.title,
    neighbors.similarity,
    case when similarity_is_correlation() then strength(neighbors.similarity) end as strength,
    neighbors.n_common,
    items.recommendable
from (select find_item(item) as asked_item, n as asked_n) as asked
join similar_items as neighbors on neighbors.item_id = asked.asked_item and neighbors.rank <= asked.asked_n
join items on items.item_id = neighbors.neighbor_id
order by neighbors.rank
