-- At most one row: the user whom the text $1 may mean. Numbers that are merely close are other people.
select user_id
from users
where ltrim(user_id, '0') = ltrim($1, '0')
    or (not regexp_full_match($1, '\d+') and jaro_winkler_similarity(lower(user_id), lower($1)) >= 0.9)
order by jaro_winkler_similarity(lower(user_id), lower($1)) desc, user_id
limit 1
