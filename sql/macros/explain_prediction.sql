-- Four rows whose values sum to the prediction before clipping, then the user's n rated items that weigh most.
create macro explain_prediction(user, item, n := 5) as table
select term, value, item_id, title, rating, similarity, weight, note
from (
    select
        unnest([1, 2, 3, 4]) as place,
        unnest(['average', 'user', 'item', 'taste']) as term,
        unnest([average, user_bias, item_bias, taste]) as value,
        unnest([null, null, null, note]) as note
    from prediction_terms(find_user(user), [find_item(item)])

    union all by name

    select
        4 + row_number() over (order by abs(weights.weight) desc, weights.similarity desc, weights.rated_id) as place,
        'rated item' as term,
        weights.rated_id as item_id,
        items.title,
        weights.rating,
        weights.similarity,
        weights.weight
    from rating_weights(ratings_of(find_user(user)), bias_of(find_user(user)), [find_item(item)]) as weights
    join items on items.item_id = weights.rated_id
)
where place - 4 <= n
order by place
