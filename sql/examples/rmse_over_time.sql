-- One row per run: its predictor's error, and the change from the run before.
select
    run_id,
    started_at,
    status,
    model,
    test_rmse,
    test_rmse - lag(test_rmse) over (order by started_at, run_id) as change,
    improvement_pct
from rmse_history
where chosen
order by started_at, run_id
