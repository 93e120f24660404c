"""The first stage: from the files that the settings name to ratings and filters."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from recommender.answers.filters import allowed_items, excluded_pairs
from recommender.dataset.events import Events
from recommender.pipeline import changes, saved_data
from recommender.pipeline.forgetting import forgotten_users
from recommender.pipeline.run import Run
from recommender.pipeline.swapping import refuse_swapped_rows
from recommender.sources import store
from recommender.sources.dropping import Dropped
from recommender.sources.exclusions import read_exclusions
from recommender.sources.part import rows_without
from recommender.sources.remote.fetching import in_fixed_order
from recommender.sources.sources import named_file
from recommender.warehouse.tables import write_table
from recommender.wording import counted

log = logging.getLogger("recommender")


@dataclass
class Inputs:
    events: Events
    test: Events | None
    allowed_items: pa.Array | None
    excluded_pairs: pa.Table | None


def ingest(run: Run) -> Inputs:
    settings, forgotten = run.settings, forgotten_users(run.warehouse)
    if run.attempt.rebuilt_from:
        return _saved_inputs(run, run.warehouse.run(run.attempt.rebuilt_from), forgotten)
    with run.local_files.reading() as (local, fetched):
        # Hashed before they are read: if one changes in between, the next scheduled run sees a difference.
        exclusion_files = changes.unread_sources(run, {"exclude": [named_file(name) for name in local.exclude]})
        exclusions = read_exclusions(local.exclude, settings.reading)
        dropped = Dropped.named(exclusions.users) | forgotten
        ingested = store.ingest(
            run.warehouse.store,
            local.sources,
            settings.reading,
            items=local.items,
            users=local.users,
            test=local.test,
            dropped=dropped,
            without=local.exclude,
        )
    run.local_files.close()
    refuse_swapped_rows(run.warehouse, ingested.events, forgotten)
    sources = fetched.named_table(pa.concat_tables([ingested.sources.cast(exclusion_files.schema), exclusion_files]))
    changes.record_inputs(run, sources)
    run.summary, run.reading = list(map(fetched.named, ingested.summary)), ingested.reading
    log.info("%s", "\n".join(run.summary))
    ingested.events = in_fixed_order(ingested.events, settings.requests().sources, run.note)
    write_table(run.folder, "sources", sources)
    write_table(run.folder, "rejected_rows", fetched.named_table(ingested.rejected))

    if n_dropped := len(pc.unique(exclusions.users)):
        run.note(f"--exclude names {counted(n_dropped, 'user')} to drop: any ratings of theirs were left out.")

    # Before any fit, so that a mistake in --where costs no wait.
    allowed = allowed_items(ingested.events, settings.where, exclusions.items)
    if allowed.n_unlisted:
        run.note(f"Not in --items, and so never recommended: {counted(allowed.n_unlisted, 'rated item')}.")
    if settings.where or len(exclusions.items):
        n_items = ingested.events.n_items
        run.note(
            f"Lists draw on {n_items if allowed.ids is None else len(allowed.ids):,} of {counted(n_items, 'item')}."
        )
    pairs = rows_without(excluded_pairs(ingested.events, exclusions.pairs), dropped)
    if seen := ingested.seen_pairs:
        run.note(f"--unrated-is-seen keeps the items of {counted(len(seen), 'unrated row')} out of their users' lists.")
        seen = seen.filter(pc.is_in(seen["item_id"], ingested.events.items.text))  # no list could hold the others
        pairs = pa.concat_tables([pairs.select(seen.column_names).cast(seen.schema), seen])
    return Inputs(ingested.events, ingested.test, allowed.ids, pairs or None)


def _saved_inputs(run: Run, base: Path, forgotten: Dropped) -> Inputs:
    run.summary = [f"Made from the saved data of run {base.name}, less forgotten users. No source was read."]
    saved_data.copy_sources_table(base, run.folder)
    write_table(run.folder, "rejected_rows", [])  # a malformed line may name anyone
    data = saved_data.saved_events(base, forgotten)
    return Inputs(data, saved_data.saved_test(base, forgotten), *saved_data.saved_filters(base, data, forgotten))
