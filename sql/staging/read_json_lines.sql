-- One row for each line: the wanted fields as text, or null if the line is not a JSON object.
select
    case
        when starts_with(ltrim(line), '{') and json_valid(line) then json_extract_string(line, $pointers)
    end as fields
from lines
