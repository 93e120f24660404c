"""What a report says, apart from how it looks. Every string is plain text: the renderers escape all of it."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Subheading:
    text: str


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


class Headline(NamedTuple):
    label: str
    value: str
    detail: str


class Column(NamedTuple):
    heading: str
    cell: Callable[[Row], str]
    numeric: bool = False


@dataclass(frozen=True)
class Table:
    """Rows whose `chosen` is true stand out."""

    columns: Sequence[Column]
    rows: Sequence[Row]

    @classmethod
    def of(cls, rows: Sequence[Row], columns: Iterable[Column]) -> "Table":
        """A table without the columns that would be blank."""
        return cls([column for column in columns if any(column.cell(row) for row in rows)], rows)


class Drawing(NamedTuple):
    figure: "Figure"
    svg: bytes


@dataclass(frozen=True)
class Chart:
    description: str
    drawing: Drawing

    @property
    def url(self) -> str:
        return "data:image/svg+xml;base64," + b64encode(self.drawing.svg).decode()


Block = Paragraph | Subheading | Bullets | Table | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    figures_only: bool = False  # it holds numbers and our own words, and nothing that was read from a source


@dataclass(frozen=True)
class Report:
    title: str
    run_id: str
    alerts: Sequence[str]
    headlines: Sequence[Headline]
    sections: Sequence[Section]

    def figures(self) -> "Report":
        """The part that may be kept outside the warehouse, where no deletion could reach it."""
        rest = Paragraph("Sample lists, similar items, sources, notes and rejected rows are in the run's report.html.")
        kept = [section for section in self.sections if section.figures_only]
        return replace(self, sections=[*kept, Section("The rest", [rest], figures_only=True)])
