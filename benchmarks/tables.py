"""Results as Markdown."""

from collections.abc import Iterable, Sequence

Row = Sequence[str | float]


def table(title: str, note: str, header: Row, rows: Iterable[Row]) -> str:
    lines = [_line(header), _line(["---", *["---:"] * (len(header) - 1)]), *map(_line, rows)]
    return "\n".join([f"### {title}", "", note, "", *lines, ""])


def number(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.1f}" if value < 100 else f"{value:,.0f}"


def _line(row: Row) -> str:
    return "| " + " | ".join(cell if isinstance(cell, str) else f"{cell:.1f}" for cell in row) + " |"
