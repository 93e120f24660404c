"""`recommender predict`"""

from pathlib import Path

from recommender.sources.options import ReadOptions
from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..answers import asking, print_answer
from ..imports import Imports, import_all
from ..output import FOR_PEOPLE, Output
from ..reading import Reading


def predict(
    pairs: str,
    item: str | None = None,
    /,
    *,
    output: Output = FOR_PEOPLE,
    warehouse: Path = DEFAULT_WAREHOUSE,
    imports: Imports = (),
    reading: Reading = None,
) -> None:
    """Predict the ratings of a file of user-item pairs, in its order, or of one pair: predict USER ITEM.

    A row with a time is predicted for that moment, and any other as the user's next rating.
    low and high are an 80% interval. cold marks a user or an item with no ratings.

    Parameters
    ----------
    pairs
        A file with a user and an item on each row, the item by id or by title. Or, with ITEM, one user's id.
    item
        One item's id or title.
    warehouse
        The warehouse's folder.
    """
    from recommender.answers.pairs import predict_pair, predict_pairs

    import_all(imports)
    with asking(warehouse) as run:
        if item is not None:
            print_answer(predict_pair(run, pairs, item), output)
            return
        from recommender.sources.pairs import read_pairs

        print_answer(predict_pairs(run, read_pairs(Path(pairs), reading or ReadOptions())), output)
