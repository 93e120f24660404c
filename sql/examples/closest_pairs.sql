-- One row per pair of items with at least 5 raters in common: the 20 most alike.
with pairs as (
    select
        least(item_id, neighbor_id) as item_id,
        greatest(item_id, neighbor_id) as neighbor_id,
        max(similarity) as similarity,
        max(n_common) as n_common
    from similar_items
    where n_common >= 5
    group by 1, 2
)

select
    pairs.item_id,
    one.title,
    pairs.neighbor_id,
    other.title as neighbor_title,
    pairs.similarity,
    case when similarity_is_correlation() then strength(pairs.similarity) end as strength,
    pairs.n_common
from pairs
join items as one on one.item_id = pairs.item_id
join items as other on other.item_id = pairs.neighbor_id
order by pairs.similarity desc, pairs.item_id, pairs.neighbor_id
limit 20
