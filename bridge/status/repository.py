"""What `status` asks of the repository's code. It is read only where AWS and the states leave a question open."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from bridge.estate.deployment import Deployment
from bridge.estate.estate import Estate
from bridge.manifest import Target
from bridge.model.address import Address, fold
from bridge.model.consumer import Consumer, Publisher
from bridge.model.problems import BridgeError, Position
from bridge.model.reads import STACK_OUTPUT, Read
from bridge.resolve import Values
from bridge.resolve.matching import possible_keys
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
        with self._estate.codebase.one_at_a_time:
            _, same, possible = self._estate.makers.of(Consumer("script", ""), read)
        return next((Publisher(made.owner) for made in (*same, *possible)), None)

    def uses(self, root: str, key: str, applied: Collection[str]) -> bool:
        """Whether a root's code may take this key from a result of the queries at these addresses."""
        if root not in self._used:
            self._used[root] = None
            with self._estate.codebase.one_at_a_time, suppress(BridgeError, RecursionError):
                self._used[root] = used_keys(code, applied) if (code := self._code(root)) else None
        used = self._used[root]
        return used is None or fold(key) in used

    def has_variable_for(self, root: str, key: str) -> bool:
        variables = (read for read in self._deployment(root).reads if read.how == "variable")
        return any(read.key == key or fold(key) in possible_keys(read.written) for read in variables)

    def asked_by(self, root: str) -> Callable[[Address | str], bool]:
        """Return a test of whether a root's queries or variables may take a source, or a `value:` key."""
        if (reads := self._reads(root)) is None or self._asks_for_own_keys(root):
            return lambda subject: True
        named = {read.key for read in reads} | {self._estate.keys.addresses.get(read.key or "") for read in reads}
        paths = [read.source for read in reads if read.source and read.source.is_path]
        return lambda subject: subject in named or (isinstance(subject, Address) and any(map(subject.is_under, paths)))

    def has_query(self, root: str) -> bool:
        deployment = self._deployment(root)
        return bool(deployment.queries or deployment.stacks) or self._asks_for_own_keys(root)

    def reads_nothing(self, root: str) -> bool:
        return self._reads(root) == [] and not self.has_query(root)

    def _asks_for_own_keys(self, root: str) -> bool:
        """A deployment lists no query that names its own root, or reads its own snapshot."""
        with self._estate.codebase.one_at_a_time:
            code = self._code(root)
            return code is not None and any(map(partial(names_a_root, code), code.blocks(is_external)))

    def _code(self, root: str) -> RootCode | None:
        if self._deployment(root).problems:
            return None
        return RootCode(Values(self._estate.keys.resolver), root, self._estate.codebase.code)

    def _reads(self, root: str) -> list[Read] | None:
        deployment = self._deployment(root)
        if deployment.may_read_any_key:
            return None
        return [read for read in deployment.reads if read.how == "variable" or (read.how == "code" and read.is_direct)]

    def _deployment(self, root: str) -> Deployment:
        with self._estate.codebase.one_at_a_time:
            return self._estate.deployment(Consumer("root", root))

    @property
    def _estate(self) -> Estate:
        return self._session.estate(self._target)
