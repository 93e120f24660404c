"""The `recommender` command. Each subcommand is imported only when it is called, so that short ones stay quick."""

import io
import os
import sys
from contextlib import suppress

from cyclopts import App, CycloptsError, Parameter

from recommender.errors import RecommenderError
from recommender.sources.remote.urls import without_secrets
from recommender.wording import visible

from .output import note
from .progress import show_library_log

# The command NAME is the function NAME in commands/NAME.py.
COMMANDS = {
    "demo": "Run everything on a generated catalogue, and show the results.",
    "run": "Fit, evaluate and publish, from ratings or events.",
    "preview": "Show how rating files are read.",
    "serve": "Run the pipeline on a schedule, with Prefect's server and UI.",
    "status": "List the runs, and say which is current.",
    "diff": "Show what changed between two runs.",
    "promote": "Make another run the current one.",
    "export": "Put the published tables in a database, bucket or folder.",
    "forget": "Remove users from the warehouse, and from every later run.",
    "sql": "Query the published run.",
    "predict": "Predict the ratings of a file of user-item pairs.",
    "recommend": "Show a user's list, or make one for a newcomer.",
    "similar": "Show the items most like an item.",
    "audience": "Show the users most likely to take an item.",
    "explain": "Show what a prediction is made of.",
    "repair": "Rebuild the catalog of a warehouse that was moved or copied.",
    "generate": "Write synthetic ratings.",
    "examples": "Reproduce the worked examples.",
}
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def build_app() -> App:
    app = App(
        name="recommender",
        help="Ratings or events in; accuracy reports, predictions and top-N lists out, as Parquet.",
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        error_formatter=_usage_error,
        result_action="return_int_as_exit_code_else_zero",
        suppress_keyboard_interrupt=False,
    )
    for position, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"{__package__}.commands.{name}:{name}", name=name, help=summary, sort_key=position)
    return app


def _usage_error(error: CycloptsError) -> object:
    from rich.text import Text

    return Text(f"Error: {_usage_message(error)}")


def _usage_message(error: CycloptsError) -> str:
    from pydantic import ValidationError

    message = str(error)
    if isinstance(error.__cause__, ValidationError):  # whose own text is meant for programmers
        problem = error.__cause__.errors()[0]
        message = f"--{problem['loc'][0]}".replace("_", "-") + f": {problem['msg'].removeprefix('Value error, ')}."
    return visible(without_secrets(message))


def _record_usage_error(arguments: list[str], error: CycloptsError) -> None:
    """A run under cron that could not be parsed has nobody reading its terminal, so `status` must tell of it."""
    if not arguments or arguments[0] not in ("run", "serve"):
        return
    from argparse import ArgumentError, ArgumentParser

    from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse

    lenient = ArgumentParser(add_help=False, exit_on_error=False)
    lenient.add_argument("--warehouse", default=DEFAULT_WAREHOUSE)
    with suppress(ArgumentError, RecommenderError, OSError):
        warehouse = Warehouse(lenient.parse_known_args(arguments)[0].warehouse)
        if warehouse.lock.exists():  # or there is nowhere to record it, and no need to load the pipeline
            from recommender.pipeline.run import record_refusal

            record_refusal(warehouse, RecommenderError(_usage_message(error)))


def main(arguments: list[str] | None = None) -> int:
    """Run one command and give its exit status. A user's mistake is one message, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # under cron the locale may be ASCII, which cannot hold every id
        sys.stdout.reconfigure(encoding="utf-8")
    show_library_log()
    try:
        status: int = build_app()(arguments, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        _record_usage_error(sys.argv[1:] if arguments is None else arguments, error)
        sys.exit(1)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python's own flush at exit must not complain either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (RecommenderError, OSError) as error:
        note(f"Error: {without_secrets(str(error))}")
        return 1
    except KeyboardInterrupt:
        note("Interrupted.")
        return INTERRUPTED
    return status
