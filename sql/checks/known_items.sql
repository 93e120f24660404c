-- One row: how many recommendations are of an item that the user already has.
select count(*) as n_faults
from recommendations
semi join (select user_id, item_id from ratings union all select user_id, item_id from events) using (user_id, item_id)
