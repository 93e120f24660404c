-- One row per item whose title or id is near the text $1: first those that contain it, most rated first.
with labels as (
    select item_id, title, n_ratings, title_name(coalesce(title, item_id)) as name, title_name($1) as wanted from items
),

scored as (
    select
        item_id,
        title,
        n_ratings,
        case
            when contains(name, wanted) or ltrim(item_id, '0') = ltrim($1, '0') then 1
            else jaro_winkler_similarity(name, wanted)
        end as closeness
    from labels
)

select item_id, title
from scored
where closeness >= 0.85
order by closeness desc, n_ratings desc, item_id
limit $2
