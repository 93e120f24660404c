-- One row per 200th of the range that holds ratings. On a scale of a few steps, that is one row per step.
select min(rating) as lowest, max(rating) as highest, count(*) as n
from ratings
group by ((rating - $lowest) * (200 / nullif($highest - $lowest, 0)))::integer
order by lowest
