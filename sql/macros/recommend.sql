-- One row per rank: a user's published list, down to n. An unknown user gets the popular list, with cold set and a note.
create macro recommend(user, n := 10) as table
select user_id, rank, item_id, title, score, predicted, low, high, cold, note, reason_item_id
from (
    select
        recommendations.*,
        case
            when asked_n > published_top() and count(*) over () = published_top()
                then 'only the top ' || published_top() || ' are published: `recommender recommend -n` makes more'
        end as note
    from (select find_user(user) as asked_user, n as asked_n) as asked
    join recommendations on recommendations.user_id = asked_user and recommendations.rank <= asked_n

    union all by name

    select
        terms.user_id,
        terms.item_id,
        items.title,
        popular.score,
        terms.predicted,
        terms.low,
        terms.high,
        terms.cold,
        'unknown user: this is the popular list' as note,
        cast(row_number() over (order by popular.rank) as integer) as rank
    from prediction_terms(find_user(user), fallback_items(find_user(user), n)) as terms
    -- Both always match. As inner joins, DuckDB 1.0 pairs every item with every other first.
    left join popular_items as popular on popular.item_id = terms.item_id
    left join items on items.item_id = terms.item_id
)
order by rank
