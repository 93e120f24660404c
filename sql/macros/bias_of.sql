-- A user's bias.
create macro bias_of(user_text) as (
    select min(user_terms.bias)
    from (select user_text as asked_user) as asked
    join user_terms on user_terms.user_id = asked.asked_user
)
