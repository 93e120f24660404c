-- One row per row of `listed`, with the item that the user liked and that weighs most for it.
-- `raters` has each user's ratings and bias, as rating_weights takes them.
with wanted as (
    select user_id, list(item_id) as wanted_ids from listed group by user_id
),

reasons as (
    select raters.user_id, weights.item_id, weights.rated_id
    from raters
    join wanted on wanted.user_id = raters.user_id
    cross join rating_weights(raters.own_ratings, raters.own_bias, wanted.wanted_ids) as weights
    where weights.liked
    qualify row_number() over (
        partition by raters.user_id, weights.item_id
        order by weights.weight desc, weights.similarity desc, weights.rated_id
    ) = 1
)

select
    listed.user_id,
    listed.rank,
    listed.item_id,
    items.title,
    listed.score,
    listed.predicted,
    listed.low,
    listed.high,
    listed.cold,
    reasons.rated_id as because_id,
    coalesce(rated.title, reasons.rated_id) as because
from listed
join items on items.item_id = listed.item_id
left join reasons on reasons.user_id = listed.user_id and reasons.item_id = listed.item_id
left join items as rated on rated.item_id = reasons.rated_id
order by listed.user_id, listed.rank
