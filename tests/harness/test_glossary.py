from pathlib import Path

from harness.glossary import glossary


def test_the_manual_has_the_same_terms_as_the_package():
    page = (Path(__file__).parents[2] / "docs" / "glossary.md").read_text("utf-8")
    rows = page.partition("|---|---|\n")[2].splitlines()
    assert rows and rows == [f"| {term} | {meaning} |" for term, meaning in glossary().items()]
