"""The project's SQL, one statement to a file."""

from pathlib import Path

FOLDER = Path(__file__).parent


def statement(name: str) -> str:
    """The text of the statement `name`, such as "macros/predict"."""
    return (FOLDER / f"{name}.sql").read_text(encoding="utf-8")
