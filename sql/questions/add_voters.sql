-- Adds to `terms` a row for where the sum starts ($2), and one for each row of `voters`: each a similar item or user ($1).
insert into terms by name
select term, item_id, title, rating, similarity, weight
from (
    select 'center' as term, cast($2 as double) as weight
    union all by name
    select 'similar ' || $1 as term, voters.id as item_id, items.title, voters.rating, voters.similarity, voters.weight
    from voters
    left join items on $1 = 'item' and items.item_id = voters.id
)
order by similarity desc nulls first, item_id
