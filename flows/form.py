"""The form for a custom run in Prefect's UI: the settings' own schema, in plain words and in a useful order."""

from typing import Any

from prefect.utilities.callables import ParameterSchema

from recommender.models.registry import MODELS
from recommender.pipeline.config import RunSettings

Schema = dict[str, Any]

COMMON = ("models", "top", "where", "sources", "items", "users", "exclude", "split", "test_size", "seed")
SECTIONS = {
    "reading": (
        "Reading the files",
        "Columns, scale and formats. Whatever is left empty is worked out from the files.",
    ),
    "gate": ("Holding back a bad run", "How much less, or worse, than the recent runs a run may be and still publish."),
    "keep": ("Keeping old runs", "Which runs keep their folders. The current run always does."),
    "dask": ("Running on Dask", "Where the fits run. With neither setting, they run in the pipeline's own process."),
}
TABS = {"null": "Default", "array": "Several"}
MODELS_IN_WORDS = {
    "baseline": "The average rating, adjusted for each user and each item.",
    "als": "Latent factors, fitted by alternating least squares.",
    "svd": "Latent factors, fitted by gradient descent.",
    "nmf": "Latent factors that are never negative.",
    "item_knn": "The user's ratings of similar items.",
    "user_knn": "Similar users' ratings of the item.",
    "slope_one": "The usual differences between the ratings of two items.",
    "co_cluster": "Groups of users and groups of items.",
    "content": "The user's taste for the items' attributes.",
    "hybrid": "A weighted blend of other predictors.",
    "bayes": "Latent factors, with their uncertainty.",
    "autoencoder": "A neural predictor of ratings.",
    "trending": "What is popular lately.",
    "ease": "Items that go with those that the user has.",
    "implicit_als": "Latent factors of what users take.",
    "sequence": "A neural network over the user's history.",
    "follows": "Counts of what follows what.",
    "next": "Candidates from several signals, ordered by boosted trees.",
}


def as_form(schema: ParameterSchema) -> ParameterSchema:
    """Prefect also checks a run's parameters against this, so the API can name only the product's own models."""
    form = schema.model_copy(deep=True)
    settings = form.definitions[RunSettings.__name__]
    fields = settings["properties"]
    fields["models"] = {
        "type": "array",
        "items": {"type": "string", "enum": list(MODELS)},
        "description": fields["models"]["description"],
    }
    del fields["variants"]  # they could not be chosen
    for name, (title, description) in SECTIONS.items():
        fields[name] = _section(form, fields[name], title, description)
    for name in MODELS:
        description = f"{MODELS_IN_WORDS.get(name, '')} Give a setting a list of values, and the run tries each."
        fields[name] = _section(form, fields[name], f"Model: {name}", description.strip())
        if not fields[name]["properties"]:
            del fields[name]
    rest = [name for name in fields if name not in SECTIONS and name not in MODELS]
    order = dict.fromkeys(name for name in (*COMMON, *rest, *SECTIONS, *MODELS) if name in fields)
    settings["properties"] = _listed({name: fields[name] for name in order})
    settings["title"], settings["description"] = "Settings", form.properties["settings"]["description"]
    form.properties = _listed(form.properties)
    return form


def _section(form: ParameterSchema, field: Schema, title: str, description: str) -> Schema:
    """A copy of the field's definition, as two models may share one."""
    definition = form.definitions[field["$ref"].rpartition("/")[2]]
    return {**definition, "title": title, "description": description, "properties": _listed(definition["properties"])}


def _listed(fields: dict[str, Schema]) -> dict[str, Schema]:
    """In this order, each under its own name unless it is a section."""
    return {
        name: (field if "properties" in field else _plain(field) | {"title": name.replace("_", " ").capitalize()})
        | {"position": place}
        for place, (name, field) in enumerate(fields.items())
    }


def _plain(field: Schema) -> Schema:
    """The UI has a tab for each type that a setting may have. One that is merely optional needs none."""
    if "anyOf" not in field:
        return field
    filled = [option for option in field["anyOf"] if option.get("type") != "null"]
    if len(filled) == 1 and filled[0].get("type") in ("string", "number", "integer"):
        return {"description": field.get("description", ""), **filled[0]}  # with no default, Prefect takes null too
    return field | {"anyOf": [{**option, "title": TABS.get(option.get("type"), "Set")} for option in field["anyOf"]]}
