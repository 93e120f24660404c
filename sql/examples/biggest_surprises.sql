-- One row per test rating: the 20 that lie furthest from their prediction.
select
    tested.user_id,
    tested.item_id,
    items.title,
    tested.rating,
    tested.predicted,
    tested.rating - tested.predicted as surprise
from test_predictions as tested
left join items on items.item_id = tested.item_id
where tested.model = (select predictor from scoring)
order by abs(tested.rating - tested.predicted) desc, tested.user_id, tested.item_id
limit 20
