"""Fits HTML's tables to Markdown's, which have neither tables in cells nor cells of several rows."""

from bs4 import BeautifulSoup, Tag

_GROUPS = ["thead", "tbody", "tfoot"]
_MAX_COLUMNS = 100
_REPEATED_CHARS = 100


def simplify_tables(page: BeautifulSoup) -> None:
    for table in page.find_all("table"):
        groups = table.find_all(_GROUPS, recursive=False)
        if table.get("role") == "presentation" or table.find(["table", "h1"]):  # It only lays the page out.
            rows = [row for group in groups for row in _rows(group)]
            for part in [table, *groups, *rows, *(cell for row in rows for cell in _cells(row))]:
                part.name = "div"
        else:
            for group in groups:
                _repeat_tall_cells(page, group)


def _repeat_tall_cells(page: BeautifulSoup, group: Tag) -> None:
    """Or the cells beside one would move left, under the wrong heading."""
    tall: dict[int, tuple[Tag, int]] = {}  # by column, with the row before which it ends
    for number, row in enumerate(_rows(group)):
        tall = {column: (cell, end) for column, (cell, end) in tall.items() if end > number}
        own, column = _cells(row), 0
        while column < _MAX_COLUMNS and (own or column in tall):
            if column in tall:
                above = tall[column][0]
                cell = page.new_tag(above.name, colspan=str(_span(above, "colspan")))
                cell.string = above.get_text(" ", strip=True)[:_REPEATED_CHARS]
                row.insert(row.index(own[0]) if own else len(row), cell)
            elif (height := _span(cell := own.pop(0), "rowspan")) > 1:
                tall[column] = cell, number + height
            column += _span(cell, "colspan")


def _rows(group: Tag) -> list[Tag]:
    return list(group.find_all("tr", recursive=False))


def _cells(row: Tag) -> list[Tag]:
    return list(row.find_all(["td", "th"], recursive=False))


def _span(cell: Tag, name: str) -> int:
    written = str(cell.get(name, "")).strip()[:5]
    return max(int(written), 1) if written.isdecimal() else 1
