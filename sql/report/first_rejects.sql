-- One row for each of $n rejected rows, taking from every file and reason in turn, with the number rejected in all.
with shown as (
    select path, line, reason, text, count(*) over () as n_rejected
    from rejected_rows
    order by row_number() over (partition by path, reason order by line), path, line
    limit $n
)

select path, line, reason, text, n_rejected
from shown
order by path, line
