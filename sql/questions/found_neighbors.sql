-- One row per row of `found`, in the form of the macro similar_to.
select
    found.item_id,
    found.rank,
    found.neighbor_id,
    items.title,
    found.similarity,
    case when similarity_is_correlation() then strength(found.similarity) end as strength,
    cast(found.n_common as bigint) as n_common,
    items.recommendable
from found
join items on items.item_id = found.neighbor_id
order by found.rank
