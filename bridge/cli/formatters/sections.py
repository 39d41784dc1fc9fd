"""Print one target's part of a report, as text or Markdown: a summary, a table, diffs and remarks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bridge.cli import printing
from bridge.cli.printing import markdown_code, markdown_text

Remarks = Sequence[tuple[str, Sequence[tuple[str, str]]]]  # each title, with the names and texts under it


@dataclass(frozen=True, kw_only=True, slots=True)
class ReportSection:
    heading: str
    summary: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    code_columns: Collection[int]  # those that Markdown shows as code
    diffs: Sequence[tuple[str, Sequence[str]]] = ()  # each title, with its lines
    remarks: Remarks = ()


def print_section(section: ReportSection, report: str) -> None:
    if report == "markdown":
        printing.say(_as_markdown(section))
        return
    printing.say(f"{section.heading}: {section.summary}", bold=True)
    if section.rows:
        printing.print_table(section.header, section.rows)
    for title, lines in section.diffs:
        printing.say(f"\n  {printing.one_line(title)}", bold=True)
        printing.print_diff(lines, indent="  ")
    for title, notes in section.remarks:
        printing.say(f"{title}:")
        printing.say("\n".join(f"  {printing.one_line(f'{name}: {text}')}" for name, text in notes))


def _as_markdown(section: ReportSection) -> str:
    def cells(row: Sequence[str]) -> list[str]:
        code = section.code_columns
        return [markdown_code(cell) if column in code else markdown_text(cell) for column, cell in enumerate(row)]

    blocks = [f"### {markdown_text(section.heading)}", markdown_text(section.summary)]
    if section.rows:
        blocks.append(printing.markdown_table(list(map(markdown_text, section.header)), map(cells, section.rows)))
    for title, lines in section.diffs:
        blocks += [markdown_text(title), printing.markdown_block("\n".join(lines), "diff")]
    for title, notes in section.remarks:
        items = (f"- {markdown_code(name)}: {markdown_text(text)}" for name, text in notes)
        blocks += [f"{title.capitalize()}:", "\n".join(items)]
    return "\n\n".join(blocks) + "\n"
