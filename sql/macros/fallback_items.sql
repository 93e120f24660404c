-- The first n items of an unknown user's list, as a list. Null for a user whom the run knows.
create macro fallback_items(user_text, n) as (
    select list(item_id)
    from (
        select popular.item_id
        from (select user_text as asked_user, n as asked_n) as asked
        left join users on users.user_id = asked.asked_user
        join popular_items as popular on users.user_id is null
        left join (
            select item_id from (select user_text as asked_user) join excluded_pairs on user_id = asked_user
        ) as barred on barred.item_id = popular.item_id
        where barred.item_id is null  -- an anti join could not take a column of users
        qualify row_number() over (order by popular.rank) <= asked.asked_n
    )
)
