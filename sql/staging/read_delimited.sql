-- One row for each line of a delimited file that is not empty: the wanted columns, as text.
-- Nothing is left to the sniffer. An empty field is '', so that null can mean a field that the line lacks.
select columns($wanted)
from read_csv(
    $path,
    columns = $columns,
    delim = $separator,
    quote = '"',
    escape = '"',
    comment = '',
    new_line = '\n',
    header = false,
    auto_detect = false,
    compression = 'none',
    hive_partitioning = false,
    nullstr = chr(10),
    allow_quoted_nulls = false,
    null_padding = true,
    strict_mode = false,
    max_line_size = 1000000,
    buffer_size = 4200000
)
