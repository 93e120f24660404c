-- One row for each of a list of items: the terms of its prediction for one user, their sum, and the interval.
-- An unknown id's terms are zero. A predictor that is no such sum is looked up, and its taste is what the biases leave.
create macro prediction_terms(user_text, item_texts) as table
select
    user_id,
    item_id,
    average,
    user_bias,
    item_bias,
    case when additive then product else published.predicted - average - user_bias - item_bias end as taste,
    average + user_bias + item_bias + taste as unclipped,
    case when additive then least(greatest(unclipped, scale_low), scale_high) else published.predicted end as predicted,
    case when additive then least(greatest(unclipped + below * width, scale_low), scale_high) else published.low end as low,
    case when additive then least(greatest(unclipped + above * width, scale_low), scale_high) else published.high end as high,
    cold,
    case
        when not has_predictor() then 'this run learned from events with no ratings, so it predicts none'
        when taste is null
            then 'not in predictions: ' || predictor || ' cannot be computed in SQL, so use `recommender predict`'
    end as note
from (
    select
        asked.asked_user as user_id,
        asked.asked_item as item_id,
        scoring.*,
        coalesce(user_terms.bias, 0) as user_bias,
        coalesce(item_terms.bias, 0) as item_bias,
        coalesce(case when has_factors() then list_inner_product(user_terms.factors, item_terms.factors) end, 0) as product,
        coalesce(user_terms.width, cold_user_width) * coalesce(item_terms.width, cold_item_width) as width,
        coalesce(user_terms.n_ratings = 0 or item_terms.n_ratings = 0, true) as cold
    from (select user_text as asked_user, unnest(item_texts) as asked_item) as asked
    left join user_terms on user_terms.user_id = asked.asked_user
    left join item_terms on item_terms.item_id = asked.asked_item
    cross join scoring
) as terms
left join (select user_id, item_id, predicted, low, high from predictions where not is_additive()) as published
    using (user_id, item_id)
