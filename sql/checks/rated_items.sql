-- One row: how many recommendations are of an item that the user has rated.
select count(*) as n_faults
from ratings
semi join recommendations using (user_id, item_id)
