-- One row per run. The Gini coefficient counts the recommendable items that are in no list too.
with ranked as (
    select run, n_lists, share, n_offered, row_number() over (partition by run order by n_lists desc, item_id) as place
    from exposure
)

select
    run,
    count(*) as n_items_in_lists,
    count(*) / n_offered as share_of_catalogue,
    max(share) as share_of_lists_with_top_item,
    sum(n_lists) filter (place <= 10) / sum(n_lists) as share_of_places_of_top_10_items,
    sum((n_offered + 1 - 2 * place) * n_lists) / (n_offered * sum(n_lists)) as gini
from ranked
group by run, n_offered
