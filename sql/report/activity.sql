-- One row per side and number of ratings: how many users, or items, have that many.
select 'users' as side, n_ratings, count(*) as n from users where n_ratings > 0 group by n_ratings
union all
select 'items' as side, n_ratings, count(*) as n from items where n_ratings > 0 group by n_ratings
order by side, n_ratings
