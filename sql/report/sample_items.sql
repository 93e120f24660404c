-- One row for each of $n items, titled ones first, spaced among the best known: the very top are mostly rated already.
with ranked as (
    select
        item_id,
        title,
        row_number() over (order by title is null, n_ratings desc, item_id) - 1 as place,
        least(greatest(count(*) over () // $n, 1), 10) as spacing
    from items
)

select item_id, coalesce(title, item_id) as title
from ranked
where place % spacing = 0
order by place
limit $n
