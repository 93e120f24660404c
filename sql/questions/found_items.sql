-- One row per distinct text of `asked`: the items that it may mean. An id comes before a title, and digits alone are
-- an id, unless most of the texts are titles: a new item numbered 300 is not the film of that name.
create or replace temp table found as
with texts as (
    select texts.typed, items.item_id, title_matches.item_ids as by_title
    from (select distinct item_id as typed from asked) as texts
    left join items on items.item_id = texts.typed
    left join title_matches on title_matches.typed = texts.typed
),

kind as (
    select count(by_title) filter (not regexp_full_match(typed, '\d+')) > count(item_id) as mostly_titles from texts
)

select
    typed,
    case
        when mostly_titles and by_title is not null then by_title
        when item_id is not null then [item_id]
        when by_title is not null and not regexp_full_match(typed, '\d+') then by_title
        else []
    end as item_ids
from texts
cross join kind
