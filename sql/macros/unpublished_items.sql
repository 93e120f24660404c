-- The items that could follow a user's published list, as a list: none unless the first n can be ranked in SQL.
create macro unpublished_items(user_text, n) as (
    select list(item_id)
    from (
        select popular.item_id
        from (select user_text as asked_user, n as asked_n) as asked
        left join users on users.user_id = asked.asked_user
        join popular_items as popular on users.user_id is null or (asked.asked_n > published_top() and can_rank())
        left join (
            select item_id from (select user_text as asked_user) join excluded_pairs on user_id = asked_user
            union all
            -- For a list of the usual length, DuckDB drops these two before it reads anything.
            select item_id from (select user_text as asked_user where n > published_top() and can_rank())
            join ratings on user_id = asked_user
            union all
            select item_id from (select user_text as asked_user where n > published_top() and can_rank())
            join recommendations on user_id = asked_user
        ) as barred on barred.item_id = popular.item_id
        where barred.item_id is null  -- an anti join could not take a column of users
        qualify users.user_id is not null or row_number() over (order by popular.rank) <= asked.asked_n
    )
)
