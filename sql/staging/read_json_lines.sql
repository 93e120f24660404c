-- One row for each line: the wanted fields as text, or null if the line is not a JSON object.
-- A whole number has no point, as in any typed file: pandas writes the id 7 as 7.0 in a column that has a gap.
select
    case
        when starts_with(ltrim(cell), '{') and json_valid(cell) then [
            if(ends_with(field, '.0'), left(field, -2), field ->> '$') for field in json_extract(cell, $pointers)
        ]
    end as fields
from cells
