-- The {kind}'s id as text. A number finds its text: 42 and 42.0 find '42' or, failing that, a lone id such as '0042'.
create macro find_{kind}(typed) as coalesce(
    (
        select coalesce(
            min(known_id) filter (known_id = spelling),
            case when count(distinct known_id) = 1 then min(known_id) end
        )
        from (
            select unnest([cast(typed as varchar), regexp_replace(cast(typed as varchar), '\.0+$', '')]) as spelling
            where typeof(typed) <> 'VARCHAR'
        )
        join (select {kind}_id as known_id from {kind}s) on ltrim(known_id, '0') = ltrim(spelling, '0')
    ),
    cast(typed as varchar)
)
