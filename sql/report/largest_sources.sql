-- One row for each of the $n largest files, with the number of files in all.
select path, role, n_rows, count(*) over () as n_files
from sources
order by n_rows desc, path, role
limit $n
