-- One row. Each column becomes a macro of that name.
select
    coalesce(min(top), 0) as published_top,
    coalesce(bool_and(additive), false) as is_additive,
    coalesce(bool_and(ranker = 'popular' or (additive and ranker = predictor)), false) as can_rank,
    coalesce((select factors is not null from item_terms limit 1), false) as has_factors
from scoring
