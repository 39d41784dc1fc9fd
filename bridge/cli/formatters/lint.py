"""`lint`'s findings as text, JSON, Markdown, SARIF or GitHub's annotations."""

import click

from bridge.cli.formatters.lint_sarif import in_workspace, print_sarif
from bridge.cli.printing import (
    counted,
    markdown_code,
    markdown_table,
    markdown_text,
    one_line,
    print_json,
    print_problems,
    print_table,
    printable,
    say,
)
from bridge.commands.lint import LintReport
from bridge.lint.findings import Finding
from bridge.lint.rules import RULES
from bridge.model.problems import Position, shown

_DATA_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_PROPERTY_ESCAPES = _DATA_ESCAPES | {":": "%3A", ",": "%2C"}


def print_report(linted: LintReport, report: str) -> None:
    {"text": _text, "json": _json, "markdown": _markdown, "github": _github, "sarif": print_sarif}[report](linted)
    print_problems("warning", linted.warnings)
    if report in ("text", "github", "sarif"):
        say(_summary(linted), err=True)


def print_rules(report: str) -> None:
    header, rows = ("rule", "level", "summary"), [(rule.id, rule.level, rule.summary) for rule in RULES.values()]
    if report == "json":
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif report == "markdown":
        say(markdown_table(header, rows))
    else:
        print_table(header, rows, indent="")


def _summary(linted: LintReport) -> str:
    parts = [f"{counted(len(linted.findings), 'finding')} in {counted(len(linted.templates), 'template')}"]
    if linted.silenced:
        parts.append(f"{len(linted.silenced)} silenced")
    if linted.skipped:
        parts.append(f"{counted(len(linted.skipped), 'file')} skipped as generated or no template")
    if linted.floating:
        parts.append(f"pinning leaves {counted(len(linted.floating), 'reference')} unversioned (see --format json)")
    return "; ".join(parts)


def _text(linted: LintReport) -> None:
    for finding in linted.findings:
        rule = finding.rule
        label = click.style(f"{rule.level} [{rule.id}]", fg="red" if rule.level == "error" else "yellow", bold=True)
        click.echo(f"{one_line(_where(finding.at))}: {label} {one_line(finding.message)}")
        say(f"  fix: {one_line(finding.fix)}")


def _json(linted: LintReport) -> None:
    print_json(
        {
            "findings": [_finding_fields(finding) for finding in linted.findings],
            "silenced": [_finding_fields(finding) for finding in linted.silenced],
            "floating": [
                {
                    **_position_fields(floating.at),
                    "reference": floating.reference,
                    "reason": floating.reason,
                    "targets": [target._asdict() for target in floating.targets],
                }
                for floating in linted.floating
            ],
            "errors": [
                {**_position_fields(problem.at), "message": problem.message, "fix": problem.fix}
                for problem in linted.problems
            ],
            "templates": [shown(path) for path in linted.templates],
            "skipped": [shown(path) for path in linted.skipped],
        }
    )


def _finding_fields(finding: Finding) -> dict[str, object]:
    rule, position = finding.rule, _position_fields(finding.at)
    return {"rule": rule.id, "level": rule.level, **position, "message": finding.message, "fix": finding.fix}


def _position_fields(at: Position | None) -> dict[str, object]:
    return {"file": at and shown(at.file), "line": at and at.line, "column": at and at.column}


def _markdown(linted: LintReport) -> None:
    findings = [
        (
            markdown_code(_where(finding.at)),
            finding.rule.level,
            finding.rule.id,
            *map(markdown_text, (finding.message, finding.fix)),
        )
        for finding in linted.findings
    ]
    errors = [
        (
            markdown_code(_where(problem.at) if problem.at else ""),
            *map(markdown_text, (problem.message, problem.fix or "")),
        )
        for problem in linted.problems
    ]
    parts = ["## parambridge lint", f"{_summary(linted)}."]
    if findings:
        parts.append(markdown_table(("Where", "Level", "Rule", "Finding", "Fix"), findings))
    if errors:
        parts += ["Not everything could be checked:", markdown_table(("Where", "Error", "Fix"), errors)]
    say("\n\n".join(parts))


def _github(linted: LintReport) -> None:
    for finding in linted.findings:
        _annotate(finding.rule.level, f"parambridge {finding.rule.id}", finding.at, finding.message, finding.fix)
    for problem in linted.problems:
        _annotate("error", "parambridge", problem.at, problem.message, problem.fix)


def _annotate(level: str, title: str, at: Position | None, message: str, fix: str | None) -> None:
    position = {"file": in_workspace(at.file), "line": at.line, "col": at.column} if at else {}
    properties = ",".join(
        f"{name}={printable(str(value).translate(str.maketrans(_PROPERTY_ESCAPES)))}"
        for name, value in {**position, "title": title}.items()
        if value is not None
    )
    data = (f"{message}\nfix: {fix}" if fix else message).translate(str.maketrans(_DATA_ESCAPES))
    click.echo(f"::{level} {properties}::{printable(data)}")


def _where(at: Position) -> str:
    return f"{at}:{at.column}" if at.line and at.column else str(at)
