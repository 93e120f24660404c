-- One row for each of the $n closest pairs, titled ones first. Only well-known items count, and only pairs that
-- several users rated: a few ratings can agree by chance.
with well_known as (
    select item_id, title
    from items
    order by title is null, n_ratings desc, item_id
    limit $well_known
),

pairs as (
    select one.item_id, one.title, neighbor_id, other.title as other_title, similarity, n_common
    from similar_items
    inner join well_known as one on similar_items.item_id = one.item_id
    inner join well_known as other on similar_items.neighbor_id = other.item_id
    where similarity >= 0.05 and n_common > 1
    qualify row_number() over (
        partition by least(one.item_id, neighbor_id), greatest(one.item_id, neighbor_id) order by one.item_id
    ) = 1
)

select coalesce(title, item_id) as name, coalesce(other_title, neighbor_id) as other_name, similarity, n_common
from pairs
order by title is null or other_title is null, similarity desc, n_common desc, item_id, neighbor_id
limit $n
