"""`lint`'s findings as SARIF 2.1.0, for GitHub's code scanning."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from bridge import __version__
from bridge.cli.printing import print_json
from bridge.commands.lint import LintReport
from bridge.lint.findings import Finding
from bridge.lint.rules import RULES, Rule
from bridge.model.paths import normal
from bridge.model.problems import Position, Problem, shown

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def print_sarif(linted: LintReport) -> None:
    """Silenced findings are left out, so that their alerts close."""
    notifications = [_notification("error", problem) for problem in linted.problems]
    notifications += (_notification("warning", warning) for warning in linted.warnings)
    run = {
        "tool": {"driver": {"name": "parambridge", "version": __version__, "rules": [*map(_rule, RULES.values())]}},
        "invocations": [{"executionSuccessful": not linted.problems, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [*map(_result, linted.findings)],
    }
    print_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def in_workspace(path: Path) -> str:
    """GitHub reads the path from the repository's root, whatever the step's working directory."""
    workspace = os.environ.get("GITHUB_WORKSPACE")
    if workspace and (whole := normal(path)).is_relative_to(root := Path(workspace).resolve()):
        return whole.relative_to(root).as_posix()
    return shown(path)


def _rule(rule: Rule) -> dict[str, object]:
    whole = _doubled_braces(f"{rule.summary}. {rule.details}")
    return {
        "id": rule.id,
        "shortDescription": {"text": _doubled_braces(rule.summary).replace("`", "")},
        "fullDescription": {"text": whole.replace("`", "")},
        "help": {"text": whole.replace("`", ""), "markdown": whole},
        "defaultConfiguration": {"level": rule.level},
    }


def _result(finding: Finding) -> dict[str, object]:
    return {
        "ruleId": finding.rule.id,
        "ruleIndex": [*RULES].index(finding.rule.id),
        "level": finding.rule.level,
        "message": _message(finding.message, finding.fix),
        "locations": [_location(finding.at)],
    }


def _notification(level: str, problem: Problem) -> dict[str, object]:
    locations = [_location(problem.at)] if problem.at else []
    return {"level": level, "message": _message(problem.message, problem.fix), "locations": locations}


def _message(message: str, fix: str | None) -> dict[str, str]:
    """SARIF reads `[a](b)` as a link, unless its brackets are escaped."""
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", f"{message}\nfix: {fix}" if fix else message)
    return {"text": _doubled_braces(text)}


def _doubled_braces(text: str) -> str:
    """SARIF keeps single braces for placeholders."""
    return text.replace("{", "{{").replace("}", "}}")


def _location(at: Position) -> dict[str, object]:
    path = in_workspace(at.file)
    uri = Path(path).as_uri() if Path(path).is_absolute() else quote(os.fsencode(path))
    column = {"startColumn": at.column} if at.line and at.column else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": at.line or 1, **column}}}
