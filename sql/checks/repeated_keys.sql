-- One row: how many keys occur more than once, among those whose hash does.
with repeated as (
    select {key}
    from {table}
    where hash({key}) in (select suspect from suspects)
    group by all
    having count(*) > 1
)

select count(*) as n_faults
from repeated
