"""The last stages: check the outputs, ask the gate, write the report, and publish."""

import gc
import json
import platform
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version

import pyarrow as pa
import pyarrow.parquet as pq

from recommender.evaluation.leaderboard import Choice
from recommender.pipeline.outcome import Outcome
from recommender.pipeline.run import Run
from recommender.pipeline.steps import Stage
from recommender.pipeline.swapping import refuse_swapped_run
from recommender.report.markdown import to_markdown
from recommender.warehouse import gate
from recommender.warehouse.catalog import write_catalog
from recommender.warehouse.checks import check_outputs
from recommender.warehouse.damage import checksums
from recommender.warehouse.forgotten import Forgotten
from recommender.warehouse.history_tables import history_tables
from recommender.warehouse.layout import FORMAT_VERSION, RUN_FILE
from recommender.warehouse.objections import SWAPPED
from recommender.warehouse.tables import table_path, write_table

LIBRARIES = ("recommender", "duckdb", "numba", "numpy", "pandas", "prefect", "pyarrow", "scipy")
_OF_THE_ATTEMPT = ("previous_run_id", "fingerprint", "newest_source_at", "bypassed_gate", "rebuilt_from")


def check(run: Run) -> str | None:
    """Fail on a broken output. Otherwise give the gate's reason to hold the run back, if it has one."""
    gc.collect()  # the fitted models refer to each other, and hold most of the memory
    check_outputs(run.folder)
    if run.attempt.rebuilt_from:  # what it lacks was asked for
        return None
    verdict = gate.judge(run.attempt, run.folder, run.writer.history, run.settings.gate)
    if SWAPPED in verdict.objections:
        refuse_swapped_run(run.warehouse, run.folder)
    objections = " ".join(verdict.objections)
    run.attempt.bypassed_gate = run.force or verdict.is_another_set or bool(objections)
    if verdict.is_another_set:
        run.note("The gate was skipped: these are other sources, and share hardly an id with the current run.")
    if objections and run.force:
        run.note(f"Forced past the gate. {objections}")
        return None
    return objections or None


def report(run: Run, choice: Choice, held: str | None, stages: list[Stage]) -> str:
    from recommender.report.build import write_report  # the charts' library is slow to load
    from recommender.report.trends import Past

    _write_stages(run, stages)
    past = Past(history_tables(run.writer.history), choice.split, run.attempt.previous_run_id)
    lines = {"summary": run.summary, "notes": run.notes, "verdict": choice.verdict}
    return to_markdown(write_report(run.folder, run_id=run.attempt.run_id, past=past, held=held, **lines).figures())


def publish(run: Run, choice: Choice, held: str | None, markdown: str, stages: list[Stage]) -> Outcome:
    _write_stages(run, stages)
    write_catalog(run.folder, run.final_folder)
    manifest = json.dumps(_manifest(run, held), indent=2, default=datetime.isoformat)
    (run.folder / RUN_FILE).write_text(manifest, encoding="utf-8")
    run.exports.make_due([] if held else run.destinations)
    run.writer.publish(run.attempt, run.folder, held)
    run.writer.prune(run.settings.keep)
    failed_exports = [] if run.attempt.rebuilt_from else run.exports.deliver()  # `forget` does its own
    chosen = f"Lists come from {choice.ranker}."
    if choice.predictor:
        chosen = f"Predicted ratings come from {choice.predictor}, and lists from {choice.ranker}."
    verdict = [chosen, *choice.verdict, *run.notes]
    return Outcome(
        run.attempt.run_id, run.final_folder, held, verdict=verdict, report=markdown, failed_exports=failed_exports
    )


def _write_stages(run: Run, stages: list[Stage]) -> None:
    write_table(run.folder, "stages", pa.Table.from_pylist([stage._asdict() for stage in stages]))


def _manifest(run: Run, held: str | None) -> dict[str, object]:
    assert run.attempt.figures
    return {
        "format_version": FORMAT_VERSION,
        "run_id": run.attempt.run_id,
        "started_at": run.attempt.started_at.isoformat(),
        "finished_at": datetime.now(UTC).isoformat(),
        "held": held,
        "seed": run.settings.seed,
        "settings": run.settings.model_dump(mode="json"),
        "sources": pq.ParquetFile(table_path(run.folder, "sources")).read(["path", "sha256", "role"]).to_pylist(),
        "reading": run.reading,
        "versions": {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}},
        "figures": asdict(run.attempt.figures),
        "attempt": {name: getattr(run.attempt, name) for name in _OF_THE_ATTEMPT},
        "forgotten_revision": Forgotten.read(run.warehouse).revision,
        "checksums": checksums(run.folder),
        "files": sorted(path.relative_to(run.folder).as_posix() for path in run.folder.rglob("*")),
    }
