-- One row per item with at least 5 test ratings: the 20 that the predictor gets most wrong.
with errors as (
    select item_id, predicted - rating as error
    from test_predictions
    where model = (select predictor from scoring)
),

by_item as (
    select item_id, count(*) as n_test, sqrt(avg(error * error)) as rmse, avg(error) as mean_error
    from errors
    group by item_id
    having count(*) >= 5
)

select by_item.item_id, items.title, by_item.n_test, by_item.rmse, by_item.mean_error
from by_item
left join items on items.item_id = by_item.item_id
order by by_item.rmse desc, by_item.item_id
limit 20
