"""Who takes values, and who publishes them. It is apart from the other records, which `external` does not load."""

import re
from typing import Literal, NamedTuple


class Consumer(NamedTuple):
    """A stack, a root or a user-data script of the manifest, by its key."""

    kind: Literal["stack", "root", "script"]
    key: str

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


class Publisher(NamedTuple):
    """The stack or root whose code sets a source's value.

    >>> str(Publisher.parse("stack certs in prod/us-east-1"))
    'stack certs in prod/us-east-1'
    """

    consumer: Consumer
    elsewhere: str | None = None  # its target, as prod/us-east-1, where that is not the reader's

    @classmethod
    def parse(cls, text: str) -> "Publisher":
        if not (match := re.fullmatch(r"(stack|root) (.+?)(?: in ([\w-]+/[a-z-]+-[0-9]+))?", text, re.DOTALL)):
            raise ValueError(text)
        return cls(Consumer("stack" if match[1] == "stack" else "root", match[2]), match[3])

    def __str__(self) -> str:
        return f"{self.consumer} in {self.elsewhere}" if self.elsewhere else str(self.consumer)
