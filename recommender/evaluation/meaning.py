"""What a run's settings make of the events, before anything is split or fitted."""

from dataclasses import replace

from recommender.dataset.events import Events
from recommender.errors import RecommenderError, unknown_name
from recommender.evaluation.options import Meaning


def has_one_rating_value(events: Events) -> bool:
    """Such as a column of 1s, which says only that something happened."""
    return (ratings := events.ratings) is not None and len(ratings) > 0 and ratings.extremes[0] == ratings.extremes[1]


def interpreted(events: Events, meaning: Meaning) -> Events:
    """`events` with the weights, the meaning of liked and the rule on repeats that were asked for."""
    known = [name.casefold() for name in events.kind_names]
    for name in meaning.weights:
        if not known:
            raise RecommenderError("--weights needs a kind for each event. Name that column with --event-col.")
        if name.casefold() not in known:
            raise unknown_name("kind of event", name, filter(None, known))
    if meaning.weights and not len(events := events.weighted(meaning.weights)):
        raise RecommenderError("--weights leaves no event to learn from.")
    if events.values is not None and not events.ratings:
        events = events.without_ratings()
    asked = {"declared_liked": meaning.liked, "declared_repeats": meaning.repeats}
    changes = {name: value for name, value in asked.items() if value is not None}
    return replace(events, **changes) if changes else events  # type: ignore[arg-type]
