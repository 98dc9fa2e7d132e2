"""The page that `automark report` writes."""

from markdown_it import MarkdownIt
from markupsafe import Markup

from harness.viewer.front import front_chart
from harness.viewer.marks import colours
from harness.viewer.report import PICTURE, write_report
from harness.viewer.visit import Context, Visit

# The report escapes all that agents wrote. Were it to fail at that, links, images and HTML would still be off.
_MARKDOWN = MarkdownIt("zero").enable(["backticks", "blockquote", "emphasis", "escape", "fence", "heading", "table"])


def context(visit: Visit) -> Context:
    campaign = visit.campaign()
    standings = visit.standings(campaign)
    board = standings.board
    text = write_report(visit.session, campaign, list(standings.entries.values()), board, visit.database)
    before, _, after = text.partition(f"\n{PICTURE}\n") if board.front else (text, "", "")
    return {
        "campaign": campaign,
        "colours": colours(campaign),
        "before": Markup(_MARKDOWN.render(before)),
        "picture": front_chart(board, colours(campaign), visit.link) if board.front else None,
        "after": Markup(_MARKDOWN.render(after)),
    }
