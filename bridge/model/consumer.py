"""Who takes values. It is apart from the other records, which `external` does not load."""

from typing import Literal, NamedTuple


class Consumer(NamedTuple):
    """A stack, a root or a user-data script of the manifest, by its key."""

    kind: Literal["stack", "root", "script"]
    key: str

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"
