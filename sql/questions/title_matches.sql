-- One row per distinct text of `asked` that fits a title: the items that it fits best.
create or replace temp table title_matches as
with texts as (
    select distinct item_id as typed from asked
),

names as (
    -- An id that stands in for a title must match exactly: 1.1 is not 11.
    select item_id, title, title_name(title) as name, 0 as looseness from items where title <> item_id
    union all
    -- Without its other names, as in 'Seven (Se7en) (1995)'.
    select item_id, title, title_name(split_part(title, ' (', 1)), 2 from items where contains(title, ' (')
),

matches as (
    select texts.typed, items.item_id, -1 as looseness
    from texts
    join items on items.title = texts.typed
    union all
    select texts.typed, names.item_id, names.looseness + (title_year(texts.typed) <> title_year(names.title))::integer
    from texts
    join names on names.name = title_name(texts.typed)
    where title_year(texts.typed) in ('', title_year(names.title)) or title_year(names.title) = ''
),

best as (
    select typed, item_id from matches
    qualify looseness = min(looseness) over (partition by typed)
)

select typed, list(distinct item_id order by item_id) as item_ids
from best
group by typed
