"""A report as GitHub-flavoured Markdown, for Prefect's artifact."""

import re
from collections.abc import Iterable

from recommender.report.content import Block, Bullets, Chart, Paragraph, Report, Subheading, Table
from recommender.wording import visible

# An underscore inside a word, as in item_knn, means nothing.
_MARKUP = re.compile(r"[\\`*\[\]<>&|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=:](?!\d)")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)](?: |$))")
# Bare addresses become links even when escaped, unless something comes between their parts.
_ADDRESS_JOINT = re.compile(r"(?<=\S)(?=@|://)|(?<=www)(?=\.)", re.IGNORECASE)


def to_markdown(report: Report) -> str:
    headlines = (map(_escaped, headline) for headline in report.headlines)
    parts = [
        f"# {_escaped(report.title)}",
        f"Run {_escaped(report.run_id)}",
        *(f"> ⚠ {_escaped(alert)}" for alert in report.alerts),
        "\n".join(f"- {label}: **{value}** ({detail})" for label, value, detail in headlines),
    ]
    for section in report.sections:
        parts += [f"## {_escaped(section.title)}", *map(_block, section.blocks)]
    return "\n\n".join(parts) + "\n"


def _escaped(text: str) -> str:
    plain = _MARKUP.sub(lambda match: f"&#{ord(match[0])};", visible(text).strip())
    return _ADDRESS_JOINT.sub("<!---->", _LIST_NUMBER.sub(r"\1\\", plain))


def _block(block: Block) -> str:
    match block:
        case Paragraph(text):
            return _escaped(text)
        case Subheading(text):
            return f"### {_escaped(text)}"
        case Bullets(lines):
            return "\n".join(f"- {_escaped(line)}" for line in lines)
        case Table():
            return _table(block)
        case Chart():
            return f"![{_escaped(block.description)}]({block.url})"


def _table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [
        line(_escaped(column.heading) for column in table.columns),
        line("--:" if column.numeric else ":--" for column in table.columns),
    ]
    for row in table.rows:
        cells = [_escaped(column.cell(row)) for column in table.columns]
        lines.append(line(f"**{cell}**" if cell and row.get("chosen") else cell for cell in cells))
    return "\n".join(lines)
