-- One row per tenth of the test ratings, from the lowest predicted to the highest: do the averages agree?
with tenths as (
    select rating, predicted, ntile(10) over (order by predicted, user_id, item_id) as tenth
    from test_predictions
    where model = (select predictor from scoring)
)

select tenth, count(*) as n_test, avg(predicted) as mean_predicted, avg(rating) as mean_rating
from tenths
group by tenth
order by tenth
