-- A user's ratings, as a list of {item_id, rating}.
create macro ratings_of(user_text) as (
    select list({'item_id': ratings.item_id, 'rating': ratings.rating})
    from (select user_text as asked_user) as asked
    join ratings on ratings.user_id = asked.asked_user
)
