"""How an attempt ended."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    run_id: str
    folder: Path
    held: str | None  # the gate's reason
    is_repeat: bool = False  # nothing had changed, so this is the latest finished run's outcome again
    verdict: list[str] = field(default_factory=list)
    report: str | None = None  # as Markdown
    removed: list[str] = field(default_factory=list)  # the older runs that retention then removed

    @property
    def message(self) -> str:
        if self.is_repeat:
            still_held = f" It is still held back. {self.held}" if self.held else ""
            return f"Nothing has changed since run {self.run_id}.{still_held}"
        return f"Run {self.run_id} is held back. {self.held}" if self.held else f"Published run {self.run_id}."
