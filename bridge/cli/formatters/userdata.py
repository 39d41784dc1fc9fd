"""Print how user data changes, as text, Markdown or JSON."""

from collections.abc import Sequence

import click

from bridge.cli.printing import markdown_block, markdown_code, markdown_text, one_line, print_diff, print_json, say
from bridge.model.problems import raise_any
from bridge.userdata.compare import Status, UserDataChange
from bridge.userdata.credential_lines import MASK
from bridge.userdata.decode import HASHED

_HEADLINES = {
    Status.SAME: "no change",
    Status.WRAPPING: "only the wrapping changes, the text is the same",
    Status.LINE_ENDS: "only the line ends change",
    Status.CHANGED: "the text changes",
    Status.ADDED: "user data is added",
    Status.REMOVED: "user data is removed",
    Status.OLD_HASHED: "the text changes; the old text is unknown, as only its SHA-1 was kept",
    Status.NEW_HASHED: "the user data changes; the new text is unknown, as only its SHA-1 is given",
    Status.UNKNOWN: "the new user data is unknown until apply",
    Status.UNREADABLE: "the user data cannot be read",
}


def report_changes(changes: Sequence[UserDataChange], report: str, *, hides_secrets: bool = False) -> int:
    """Print the report and return the exit status. What was unreadable is raised after the rest is shown.

    `hides_secrets` means that hidden text may hold a secret of the manifest, which no flag prints.
    """
    differs = any(change.differs for change in changes)
    notable = [change for change in changes if change.status is not Status.SAME]
    if report == "json":
        print_json({"differs": differs, "changes": [_as_json(change) for change in changes]})
    elif report == "markdown":
        click.echo("\n\n".join([*(_as_markdown(change, hides_secrets) for change in notable), _summary(changes)]))
    else:
        for change in notable:
            _print_text(change, hides_secrets)
        say(_summary(changes))
    raise_any(problem for change in changes for problem in change.problems)
    return int(differs)


def _summary(changes: Sequence[UserDataChange]) -> str:
    if not changes:
        return "No user data was found."
    count = sum(change.differs for change in changes)
    if not count:
        return f"No change in the text of user data ({len(changes)} compared)."
    unsure = any(change.status in (Status.UNKNOWN, Status.UNREADABLE) for change in changes)
    return f"User data {'differs or may differ' if unsure else 'differs'} in {count} of {len(changes)}."


def _notes(change: UserDataChange, hides_secrets: bool) -> list[str]:
    old, new = change.old_encoding, change.new_encoding
    notes = ["this replaces the resource"] if change.replaces else []
    if old and new and old != new and HASHED not in (old, new):
        notes.append(f"wrapping: {old} -> {new}")
    if change.line_ends:
        notes.append("line ends: " + " -> ".join(change.line_ends))
    if new == HASHED:
        notes.append("to see the text in a plan, set user_data_base64 in place of user_data")
    if change.hidden and hides_secrets:
        notes.append("the text is not shown: it may hold a credential, or a value that is now secret")
        notes.append("--show-sensitive prints a credential, but never a secret's earlier text")
    elif change.hidden:
        notes.append("the text is sensitive: --show-sensitive prints it")
    elif change.masked:
        notes.append(f"{MASK} stands for what may be a credential: --show-sensitive prints it")
    return notes + [f"warning: {warning}" for warning in change.warnings]


def _print_text(change: UserDataChange, hides_secrets: bool) -> None:
    say(f"{one_line(change.name)}: {_HEADLINES[change.status]}", bold=True)
    for note in _notes(change, hides_secrets):
        say(f"  {note}", colour="yellow")
    print_diff(change.lines, indent="  ")
    say()


def _as_markdown(change: UserDataChange, hides_secrets: bool) -> str:
    blocks = [f"### {markdown_code(change.name)}: {_HEADLINES[change.status]}"]
    if notes := _notes(change, hides_secrets):
        blocks.append("\n".join(f"- {markdown_text(note)}" for note in notes))
    if change.lines:
        blocks.append(markdown_block("\n".join(change.lines), "diff"))
    return "\n\n".join(blocks)


def _as_json(change: UserDataChange) -> dict[str, object]:
    return {
        "name": change.name,
        "status": change.status.value,
        "differs": change.differs,
        "replaces": change.replaces,
        "hidden": change.hidden,
        "masked": change.masked,
        "old_encoding": change.old_encoding,
        "new_encoding": change.new_encoding,
        "line_ends": change.line_ends,
        "diff": change.lines,
        "warnings": change.warnings,
        "errors": [problem.message for problem in change.problems],
    }
