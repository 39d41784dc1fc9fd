"""What `status` asks of the repository's code. It is read only where AWS and the states leave a question open."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

from bridge.estate.estate import Codebase, Estate, read_estate
from bridge.manifest import Target
from bridge.model.address import Address, fold
from bridge.model.consumer import Consumer, Publisher
from bridge.model.problems import BridgeError, Position
from bridge.model.reads import STACK_OUTPUT, Read
from bridge.resolve import Values
from bridge.run.session import Session
from bridge.terraform.roots.code import RootCode
from bridge.terraform.roots.queries import is_external
from bridge.terraform.roots.used_keys import names_a_root, used_keys


class Repository:
    """One target's code. Code that cannot be read may use anything."""

    def __init__(self, session: Session, target: Target) -> None:
        self._session, self._target = session, target
        self._used: dict[str, set[str] | None] = {}

    def maker(self, source: Address) -> Publisher | None:
        """The stack or root that may create a source, whether or not its code sets the value."""
        if source.kind == STACK_OUTPUT:  # one that a template declares is published
            return None
        at = Position(self._session.manifest.path)
        read = Read(how="keys", at=at, source=Address(source.kind, source.name), region=source.get("region"))
        _, same, possible = self._estate.makers.of(Consumer("script", ""), read)
        return next((Publisher(made.owner) for made in (*same, *possible)), None)

    def uses(self, root: str, key: str) -> bool:
        """Whether a root's code may take this key from a query's result."""
        if root not in self._used:
            self._used[root] = None
            with suppress(BridgeError, RecursionError):
                self._used[root] = used_keys(code) if (code := self._code(root)) else None
        used = self._used[root]
        return used is None or fold(key) in used

    def asked_by(self, root: str) -> Callable[[Address | str], bool]:
        """Return a test of whether a root's queries or variables may take a source, or a `value:` key."""
        if (reads := self._reads(root)) is None or self._asks_for_own_keys(root):
            return lambda subject: True
        named = {read.key for read in reads} | {self._estate.keys.addresses.get(read.key or "") for read in reads}
        paths = [read.source for read in reads if read.source and read.source.is_path]
        return lambda subject: subject in named or (isinstance(subject, Address) and any(map(subject.is_under, paths)))

    def has_query(self, root: str) -> bool:
        deployment = self._estate.deployment(Consumer("root", root))
        return bool(deployment.queries or deployment.stacks) or self._asks_for_own_keys(root)

    def reads_nothing(self, root: str) -> bool:
        return self._reads(root) == [] and not self.has_query(root)

    def _asks_for_own_keys(self, root: str) -> bool:
        """A deployment lists no query that names its own root, or reads its own snapshot."""
        code = self._code(root)
        return code is not None and any(map(partial(names_a_root, code), code.blocks(is_external)))

    def _code(self, root: str) -> RootCode | None:
        if self._estate.deployment(Consumer("root", root)).problems:
            return None
        return RootCode(Values(self._estate.keys.resolver), root, self._estate.codebase.code)

    def _reads(self, root: str) -> list[Read] | None:
        deployment = self._estate.deployment(Consumer("root", root))
        if deployment.may_read_any_key:
            return None
        return [read for read in deployment.reads if read.how == "variable" or (read.how == "code" and read.is_direct)]

    @cached_property
    def _estate(self) -> Estate:
        session = self._session
        codebase = Codebase(
            manifest=session.manifest,
            templates=session.templates,
            command="status",
            overrides=session.settings.overrides,
            is_frozen=session.settings.frozen,
        )
        return read_estate(codebase, self._target, session.lock)
