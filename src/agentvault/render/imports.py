"""What became of another memory tool's store."""

from typing import TYPE_CHECKING

from agentvault.render.style import Style

if TYPE_CHECKING:
    from agentvault.importers.merge import StoreReport


def store_report(report: "StoreReport", style: Style) -> list[str]:
    kinds = ", ".join(f"{type} {count:,}" for type, count in sorted(report.added.items()))
    counts = [f"{sum(report.added.values()):,} new" + (f" ({kinds})" if kinds else "")]
    others = {"updated": report.updated, "retired": report.retired, "unchanged": report.unchanged}
    counts += [f"{count:,} {name}" for name, count in others.items() if count]
    lines = [style.line(f"{report.tool}, {report.path}: {', '.join(counts)}.")]
    lines += [f"  Left out, {reason}: {count:,}" for reason, count in report.left_out.items()]
    for ref, parts in report.conflicts.items():
        lines.append(
            style.alert(f"  {ref} keeps your {', '.join(parts)}, which {report.tool} has changed too.")
        )
    return lines + [f"  {style.line(notice)}" for notice in report.notices]
