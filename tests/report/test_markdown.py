from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from recommender.report.content import Bullets, Column, Paragraph, Report, Section, Subheading, Table
from recommender.report.markdown import to_markdown

PIECES = [*"\\`*_[]()<>&|~#$!-+=:.1a é\"'", "    ", "&amp;", "<b>", "www.", "http://", "@", "---", "1. ", "2) "]


def parsed(text):
    """The kinds of element, and their words, that `text` becomes in every place where it can stand."""
    table = Table([Column("first", lambda _: text), Column("second", lambda _: "end")], [{}, {"chosen": True}])
    blocks = [Paragraph(text), Subheading(text), Bullets([text]), table]
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(to_markdown(Report("title", "run", [], [], [Section("section", blocks)])))
    )
    kinds = [token.type for token in tokens]
    inlines = [[part for part in token.children if part.content != "<!---->"] for token in tokens if token.children]
    kinds += [part.type for parts in inlines for part in parts if part.type != "text"]
    return kinds, ["".join(part.content for part in parts) for parts in inlines]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
@example("1. <b>*a*</b> | [b](c) \\")
@example("(a)")
@example("---")
@example("<@a")
def test_any_text_reads_back_as_itself(text):
    kinds, words = parsed("WORD")
    assert parsed(text) == (kinds, [word.replace("WORD", text.strip()) for word in words])


def test_no_address_is_left_whole_to_become_a_link(awkward_report):
    for address in ("http://", "www.example", "me@example"):
        assert address not in awkward_report.markdown
