"""Writes the smallest documents that their formats allow."""

import io
import zipfile
from html import escape

_OFFICE = "http://schemas.openxmlformats.org"


def docx(*paragraphs):
    """A paragraph is a list of runs, of which every other one is bold."""

    def run(number, text):
        lines = "<w:br/>".join(f'<w:t xml:space="preserve">{escape(line)}</w:t>' for line in text.split("\n"))
        return f"<w:r><w:rPr>{'<w:b/>' * (number % 2)}</w:rPr>{lines}</w:r>"

    body = "".join(f"<w:p>{''.join(run(*pair) for pair in enumerate(runs))}</w:p>" for runs in paragraphs)
    document = f'<w:document xmlns:w="{_OFFICE}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
    return _zip({"_rels/.rels": _links("officeDocument", ["word/document.xml"]), "word/document.xml": document})


def xlsx(sheets, stray=None):
    """`sheets` has each sheet's rows by its name. `stray` is the address of one more cell."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    def sheet(rows):
        data = "".join(f'<row r="{number}">{"".join(map(cell, row))}</row>' for number, row in enumerate(rows, 1))
        last = f'<row><c r="{stray}"><v>1</v></c></row>' if stray else ""
        return f"<worksheet><sheetData>{data}{last}</sheetData></worksheet>"

    listed = "".join(f'<sheet name="{name}" r:id="r{number}"/>' for number, name in enumerate(sheets))
    book = f'<workbook xmlns:r="{_OFFICE}/officeDocument/2006/relationships"><sheets>{listed}</sheets></workbook>'
    return _zip(
        {
            "_rels/.rels": _links("officeDocument", ["xl/workbook.xml"]),
            "xl/workbook.xml": book,
            "xl/_rels/workbook.xml.rels": _links("worksheet", [f"worksheets/{name}.xml" for name in sheets]),
            **{f"xl/worksheets/{name}.xml": sheet(rows) for name, rows in sheets.items()},
        }
    )


def ods(sheets):
    def cell(value):
        return f'<table:table-cell office:value-type="string"><text:p>{escape(str(value))}</text:p></table:table-cell>'

    def table(name, rows):
        data = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{data}</table:table>'

    tables = map(table, sheets, sheets.values(), strict=True)
    return _zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:document-content>{''.join(tables)}</office:document-content>",
        }
    )


def pdf(*pages, locked=False):
    """A page is a list of lines, or None for a picture. Readers rebuild the missing table of offsets."""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>"
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for lines in pages:
        stream = f"BT /F 12 Tf 14 TL 50 700 Td {' '.join(f'({line}) Tj T*' for line in lines or ())} ET"
        stream += " 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI" * (lines is None)
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>" * locked
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{lock}>>\n%%EOF".encode("cp1252")


def _links(kind, targets):
    links = (
        f'<Relationship Id="r{number}" Type="{_OFFICE}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
        for number, target in enumerate(targets)
    )
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(links)}</Relationships>'


def _zip(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()
