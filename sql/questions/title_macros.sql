-- 'Matrix, The (1999)' and 'the matrix' have the same title_name; the first also has a title_year.
create or replace temp macro title_year(title) as regexp_extract(title, '\((\d{4})\)\s*$', 1);

create or replace temp macro title_name(title) as nullif(
    regexp_replace(
        regexp_replace(
            regexp_replace(regexp_replace(lower(strip_accents(title)), '\pZ', ' ', 'g'), '\(\d{4}\)\s*$', ''),
            '^\s*(the|an?)\s|,\s*(the|an?)\s*(\(|$)', '', 'g'
        ),
        '[\s.,:;!?()''"’-]', '', 'g'
    ),
    ''
)
