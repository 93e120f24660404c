-- One row: the predictor's rating for a user and an item, and its 80% interval.
create macro predict(user, item) as table
select user_id, item_id, predicted, low, high, cold, note
from prediction_terms(find_user(user), [find_item(item)])
