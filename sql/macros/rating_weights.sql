-- One row per item asked about and similar item in `rated`, a list of {item_id, rating} from one user.
-- The weight grows with their similarity, and with how far the rating lies from what the biases alone would predict.
create macro rating_weights(rated, own_bias, item_texts) as table
select
    item_id,
    rated_id,
    rating,
    similarity,
    -- Unrelated items' factors still have small cosines. Cubed, those no longer outweigh a near item.
    pow(similarity, case when has_factors() then 3 else 1 end) * surprise as weight
from (
    select
        asked.asked_item as item_id,
        own.item_id as rated_id,
        own.rating,
        own.rating - scoring.average - own.asked_bias - source.bias as surprise,
        case
            when has_factors() then list_inner_product(source.factors, target.factors) / nullif(
                sqrt(list_inner_product(source.factors, source.factors) * list_inner_product(target.factors, target.factors)),
                0
            )
            else coalesce(forward.similarity, backward.similarity)
        end as similarity
    from (select unnest(rated, recursive := true), own_bias as asked_bias) as own
    join (select unnest(item_texts) as asked_item) as asked on asked.asked_item <> own.item_id
    join item_terms as source on source.item_id = own.item_id
    join item_terms as target on target.item_id = asked.asked_item
    left join (select item_id, neighbor_id, similarity from similar_items where not has_factors()) as forward
        on forward.item_id = asked.asked_item and forward.neighbor_id = own.item_id
    left join (select item_id, neighbor_id, similarity from similar_items where not has_factors()) as backward
        on backward.item_id = own.item_id and backward.neighbor_id = asked.asked_item
    cross join scoring
)
where similarity > 0
