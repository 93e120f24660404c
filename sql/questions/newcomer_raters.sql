-- One row per newcomer: their ratings and bias, as rating_weights takes them.
-- A predictor with no biases of its own gives none, and then a damped mean stands in.
create temp table raters as
select
    folded.user_id,
    list({'item_id': folded.item_id, 'rating': folded.rating}) as own_ratings,
    coalesce(min(biases.bias), sum(folded.rating - scoring.average - item_terms.bias) / (count(*) + 5)) as own_bias
from folded
join biases on biases.user_id = folded.user_id
join item_terms on item_terms.item_id = folded.item_id
cross join scoring
group by folded.user_id
