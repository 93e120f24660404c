"""`--import`, for the commands that may have to load a user's own model."""

from typing import Annotated

from cyclopts import Parameter

from recommender.models.own import import_own

Imports = Annotated[
    tuple[str, ...],
    Parameter(
        name="--import",
        env_var="RECOMMENDER_IMPORT",
        show_default=False,
        help="The module of a model of your own that the run used, such as my_models. May be repeated.",
    ),
]


def import_all(modules: tuple[str, ...]) -> None:
    for module in modules:
        import_own(module)
