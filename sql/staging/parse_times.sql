-- One row for each cell: its time by the first format that fits, or null.
select try_strptime(cell, $formats) as parsed
from cells
