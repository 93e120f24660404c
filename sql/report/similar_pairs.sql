-- One row for each of the $n closest pairs. Only well-known items count: a few ratings can agree by chance.
with well_known as (
    select item_id, coalesce(title, item_id) as title
    from items
    order by n_ratings desc, item_id
    limit $well_known
),

pairs as (
    select one.title, other.title as other_title, similarity, n_common, one.item_id, neighbor_id
    from similar_items
    inner join well_known as one on similar_items.item_id = one.item_id
    inner join well_known as other on similar_items.neighbor_id = other.item_id
    where similarity > 0
    qualify row_number() over (
        partition by least(one.item_id, neighbor_id), greatest(one.item_id, neighbor_id) order by one.item_id
    ) = 1
)

select title, other_title, similarity, n_common
from pairs
order by similarity desc, n_common desc, item_id, neighbor_id
limit $n
