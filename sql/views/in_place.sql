-- One row, true, unless this catalog was opened from somewhere other than the warehouse whose files it names.
select case
    when coalesce(bool_or(list_bool_or(list_transform(catalog_places(), lambda place: ends_with(place, path_end)))), true)
        then true
    else error(
        'This catalog reads the warehouse of ' || catalog_places()[1] || ' but was opened as ' || min(path)
        || '. If this is a copy, run `recommender repair` on it. If not, open the catalog by the first path.'
    )
end as ok
from (
    -- Older clients give the path as it was typed, so only what follows any ./, ../ or ~/ can be compared.
    select path, regexp_replace(path, '^.*[.~]/', '') as path_end
    from duckdb_databases()
    where ends_with(path, 'catalog.duckdb')
)
