"""Says, before any fit, which models will be slow, and refuses those that would take days.

Time is counted in seconds of a reference core, so which models run depends neither on the machine nor on its load.
"""

from collections.abc import Sequence
from typing import NamedTuple

from recommender.dataset.events import Events
from recommender.errors import RecommenderError
from recommender.evaluation.metrics import MOST_RANKED_USERS
from recommender.evaluation.recipe import Recipe
from recommender.kernels.threads import thread_count
from recommender.wording import counted

_WORTH_A_WARNING = 60  # seconds of waiting
_MINUTE, _HOUR = 60, 3_600


class Workload(NamedTuple):
    recipe: Recipe
    trains: Sequence[Events]  # one for each fold
    published: Events | None  # what the chosen models learn from, if any are to be chosen

    def seconds(self, name: str) -> tuple[float, float]:
        """Of one core, with its parts: to evaluate it, and to make everyone's list if it is chosen."""
        evaluating = publishing = 0.0
        for wave in self.recipe.waves([name], (self.published or self.trains[0]).shape):
            for part in wave:
                seconds, grid = self.recipe.kind(part).seconds, self.recipe.grid(part)
                for fold, train in enumerate(self.trains):
                    n_lists = 0 if fold else min(train.n_users, MOST_RANKED_USERS)
                    # Train is predicted as well as the test, and a search tries each setting once more.
                    evaluating += max(seconds(one, train, n_lists) + seconds(one, train, 0) for one in grid)
                    evaluating += sum(seconds(one, train, 0) for one in grid) if len(grid) > 1 else 0
                if self.published:
                    publishing += max(seconds(one, self.published, self.published.n_users) for one in grid)
        return evaluating, publishing


def timely(
    names: Sequence[str], asked_for: bool, workload: Workload, max_core_hours: float
) -> tuple[list[str], list[str], list[str]]:
    """(The models within the limit, a note on each that is not, a warning of each that is slow).

    One past the limit that was `asked_for` by name raises instead.
    """
    kept, notes, warnings, n_cores = [], [], [], thread_count()
    for name in names:
        evaluating, publishing = workload.seconds(name)
        if evaluating + publishing > max_core_hours * _HOUR:
            problem = (
                f"{name} would take about {_rounded(evaluating + publishing)} of one core on this data, and the limit "
                f"is {max_core_hours:g} hours. Leave it out of --models, or raise the setting max_core_hours."
            )
            if asked_for:
                raise RecommenderError(problem)
            notes.append(f"Skipped: {problem}")
            continue
        kept.append(name)
        # Of the many default models, few are ever chosen.
        if (evaluating + publishing * asked_for) / n_cores >= _WORTH_A_WARNING:
            more = f", and {_rounded(publishing / n_cores)} more if it is chosen" if publishing else ""
            warnings.append(
                f"{name} is slow on this data. With {counted(n_cores, 'core')}, it will take about "
                f"{_rounded(evaluating / n_cores)} to evaluate{more}."
            )
    return kept, notes, warnings


def _rounded(seconds: float) -> str:
    size, unit = (_HOUR, "hour") if seconds >= 2 * _HOUR else (_MINUTE, "minute") if seconds >= 90 else (1, "second")
    return counted(max(1, round(float(f"{seconds / size:.2g}"))), unit)
