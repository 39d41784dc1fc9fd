"""Evaluated text, in pieces that remember where they were written and what they depend on."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from bridge.document import Scalar
from bridge.model.address import Address
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position


class ParameterId(NamedTuple):
    """One parameter of one stack in a tree of nested stacks."""

    path: tuple[str, ...]  # of its nested stack
    name: str


@dataclass(frozen=True, kw_only=True, slots=True)
class BareScalar:
    """A scalar with no quotes that CloudFormation reads as another text than the one typed."""

    at: Position
    shown: str
    is_certain: bool = False  # a boolean Default, whose reading is known


class Deferred(Enum):
    """A value that generation will have, but that a run without AWS does not."""

    VALUE = auto()


Dependency = ParameterId | BareScalar | Deferred | Address  # something that a text depends on
Dependencies = frozenset[Dependency]
NO_DEPENDENCIES: Dependencies = frozenset()


@dataclass(eq=False, kw_only=True, slots=True)
class PassedText(Scalar):
    """A value for the parameter file. It is in no template, so it has no position."""

    parameter: str
    secret: bool = False
    start: int = 0
    end: int = 0
    line: int = 0
    column: int = 0


class UnknownKind(Enum):
    """What unknown text comes from. Each value is how a message names it."""

    NAME = "{}"  # a pseudo parameter, or a name that the template does not declare
    PARAMETER = "the parameter {}"
    RESOLVED_BY_PARENT = "the parameter {}, which the parent resolves"
    MASKED = "the value of {}"
    RESOURCE = "the resource {}"
    EXPORT = "the export {}"
    CONDITION = "the condition {}"
    LOOP = "a loop"
    FUNCTION = "Fn::{}"
    LIST_AS_TEXT = "a list where Fn::{} takes text"
    LIST_OF_REFERENCE = "a list made from another reference"
    SPLIT_OF_REFERENCE = "Fn::Split over another reference"
    KEY_FROM_REFERENCE = "Fn::FindInMap by another reference"
    MISSING_KEY = "a key that Mappings lacks"


class Unknown(NamedTuple):
    """The cause of a piece of text that is not known, such as a resource or an export."""

    kind: UnknownKind
    name: str = ""

    def __str__(self) -> str:
        return self.kind.value.format(self.name)


class Piece(NamedTuple):
    """A run of text that is written in one place, or a placeholder for one unknown value."""

    text: str  # of an unknown piece, a readable placeholder
    node: Scalar | None = None
    offset: int = 0  # where `text` starts in the node's
    needs: Dependencies = NO_DEPENDENCIES
    unknown: Unknown | None = None
    fetches: tuple[Callable[[], None], ...] = ()  # what to call so that the next evaluation knows the text
    mask: str | None = None  # what messages show instead of a NoEcho parameter's value
    absent: bool = False  # AWS::NoValue
    in_sub: bool = False  # its node is the text of an Fn::Sub
    may_be_absent: bool = False  # an unknown piece that may turn out to be AWS::NoValue

    @property
    def size(self) -> int:
        return 1 if self.unknown else len(self.text)

    @property
    def is_deferred(self) -> bool:
        return _defer in self.fetches


Text = tuple[Piece, ...]
Result = Text | list["Result"] | dict[str, "Result"]
PlainData = str | list["PlainData"] | dict[str, "PlainData"] | None

NO_VALUE: Text = (Piece("", absent=True),)


def known(text: str) -> Text:
    return (Piece(text),)


def unknown(placeholder: str, kind: UnknownKind = UnknownKind.NAME, name: str | None = None) -> Text:
    """`name` is that of the parameter, resource or the like, where the placeholder is not just that."""
    return (Piece(f"${{{placeholder}}}", unknown=Unknown(kind, placeholder if name is None else name)),)


def deferred(placeholder: str) -> Text:
    """A placeholder for a value that generation can fetch, and a run without AWS cannot."""
    return (unknown(placeholder)[0]._replace(fetches=(_defer,), needs=frozenset({Deferred.VALUE})),)


def _defer() -> None:
    """The fetch of a piece that generation can fetch and this run cannot."""


def derived(placeholder: str, *inputs: Result) -> Text:
    """The unknown result of a function. It can be fetched if every unknown input can."""
    pieces = pieces_in(list(inputs))
    holes = [piece for piece in pieces if piece.unknown]
    lasting = [piece for piece in holes if not piece.fetches]
    source = (lasting or holes or unknown(placeholder))[0].unknown
    fetches = () if lasting else tuple(fetch for piece in holes for fetch in piece.fetches)
    return (Piece(f"${{{placeholder}}}", needs=dependencies_of(pieces), unknown=source, fetches=fetches),)


def pieces_in(result: Result) -> Text:
    if isinstance(result, tuple):
        return result
    return tuple(piece for text in texts_in(result) for piece in text)


def texts_in(result: Result) -> Iterator[Text]:
    if isinstance(result, tuple):
        yield result
    else:
        for item in result if isinstance(result, list) else result.values():
            yield from texts_in(item)


def plain(result: Result) -> PlainData:
    if isinstance(result, tuple):
        return None if is_absent(result) else "".join(piece.text for piece in result)
    if isinstance(result, list):
        return [plain(item) for item in result if not is_absent(item)]
    return {key: plain(item) for key, item in result.items() if not is_absent(item)}


def flat(text: Text) -> str:
    """The text with one HOLE for each unknown piece. Indexes into a Text count in this form."""
    return "".join([HOLE if piece.unknown else piece.text for piece in text])


def symbolic(text: Text) -> str:
    """As `flat`, but a deferred piece is spelled out, so that two names made of the same parts are equal."""
    return "".join([piece.text.replace(":", "") if piece.is_deferred else flat((piece,)) for piece in text])


def exact(result: Result) -> str | None:
    """The text, if it is text and all of it is known."""
    if not isinstance(result, tuple) or any(piece.unknown for piece in result):
        return None
    return "".join([piece.text for piece in result])


def readable(result: Result) -> str:
    """The text for a message, with placeholders for what is unknown or NoEcho."""
    return "".join([piece.mask or piece.text for piece in pieces_in(result)])


def is_masked(text: Text) -> bool:
    return any(piece.mask for piece in text)


def is_deferred(text: Text) -> bool:
    return any(piece.is_deferred for piece in text)


def is_absent(result: Result) -> bool:
    return isinstance(result, tuple) and len(result) == 1 and result[0].absent


def dependencies_of(result: Result) -> Dependencies:
    found = [piece.needs for piece in pieces_in(result) if piece.needs]
    return found[0] if len(found) == 1 else NO_DEPENDENCIES.union(*found)


def ambiguous_in(needs: Dependencies) -> list[BareScalar]:
    """The bare scalars whose reading is not known, in the order of their files."""
    found = [need for need in needs if isinstance(need, BareScalar) and not need.is_certain]
    return found and sorted(found, key=lambda bare: (bare.at.file, bare.at.order))


def depending_on(result: Result, needs: Dependencies) -> Result:
    """The result, with more dependencies on each of its pieces."""
    if not needs:
        return result
    if isinstance(result, tuple):
        return tuple([piece._replace(needs=piece.needs | needs) for piece in result])
    if isinstance(result, list):
        return [depending_on(item, needs) for item in result]
    return {key: depending_on(item, needs) for key, item in result.items()}


def cut(text: Text, start: int, end: int) -> Text:
    """A slice. Empty pieces inside it stay, so that their dependencies do."""
    kept, at = [], 0
    for piece in text:
        size = piece.size
        if at >= start and at + size <= end:
            if size or start < at < end or start == end:
                kept.append(piece)
        elif at < end and at + size > start:
            skip = max(start - at, 0)
            kept.append(piece._replace(text=piece.text[skip : end - at], offset=piece.offset + skip))
        at += size
        if at > end:
            break
    return tuple(kept)


def split(text: Text, delimiter: str, *, trim: bool = False) -> list[Result]:
    items: list[Result] = []
    at = 0
    for part in flat(text).split(delimiter):
        start, size = (at + len(part) - len(part.lstrip()), len(part.strip())) if trim else (at, len(part))
        items.append(cut(text, start, start + size) or known(""))
        at += len(part) + len(delimiter)
    # Which item holds what depends on all of the text.
    return [depending_on(item, dependencies_of(text)) for item in items]


def can_fetch(pieces: Iterable[Piece]) -> bool:
    return all(piece.fetches for piece in pieces if piece.unknown)


def fetch(pieces: Iterable[Piece]) -> bool:
    """Fetch the unknown pieces if all of them can be, and say whether to evaluate again."""
    holes = tuple(piece for piece in pieces if piece.unknown)
    if not holes or not can_fetch(holes) or is_deferred(holes):
        return False
    with ExitStack() as later:  # all run even if one raises, so that one round of AWS calls serves them all
        for piece in holes:
            for action in piece.fetches:
                later.callback(action)
    return True
