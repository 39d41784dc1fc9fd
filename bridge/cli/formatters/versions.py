"""When a version was written, and by whom."""

from bridge.model.address import Entry
from bridge.sources.versions import SourceVersion


def is_described(entry: Entry | None) -> bool:
    """Whether `--values` asked AWS about it."""
    return isinstance(entry, SourceVersion)


def time_of(entry: Entry) -> str:
    """AWS gives every time in UTC.

    >>> time_of(Entry(type="String", modified="2026-03-01T09:30:15.123Z"))
    '2026-03-01 09:30:15Z'
    """
    return f"{entry.modified[:19].replace('T', ' ')}Z" if entry.modified else ""


def author_of(entry: Entry) -> str:
    """The author's ARN from its type on, as in user/ana."""
    return (entry.author or "").split(":", 5)[-1] if isinstance(entry, SourceVersion) else ""


def written(entry: Entry | None) -> str:
    return " by ".join(filter(None, (time_of(entry), author_of(entry)))) if entry else ""


def author_json(entry: Entry) -> dict[str, object]:
    return {"author": entry.author} if isinstance(entry, SourceVersion) else {}
