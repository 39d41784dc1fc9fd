"""Track which sources of a target are secret now, so that text from when they were plain is never shown."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial

from bridge.lock import Lock
from bridge.manifest.names import child_key
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.specs import SsmPathSpec, UserDataSpec, spec_of
from bridge.model.address import Address, Entry, bare_parameter_name, fold
from bridge.model.problems import BridgeError
from bridge.resolve import Values, run_in_rounds
from bridge.resolve.credentials import Credentials
from bridge.resolve.resolver import FrozenResolver
from bridge.resolve.usage import Usage
from bridge.resolve.value import text_and_items
from bridge.sources.protocol import Answer, ReadFailure, TargetFetcher
from bridge.userdata.compose import read_script
from bridge.userdata.decode import decode

_VERSIONS_BACK = 10
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/]{16,}={0,2}")
_MAX_NESTING = 3


class SecretTracker:
    """Knows a target's secrets from the manifest, the lock and AWS's answers. Only the `read` methods call AWS.

    It is a source itself, so that a resolver which reads through it adds to what it knows.
    """

    def __init__(
        self,
        scope: Scope,
        secrecy: Secrecy,
        lock: Lock | None,
        source: TargetFetcher,
        answers: Mapping[Address, Answer] | None = None,
    ) -> None:
        self._scope, self._secrecy, self._source = scope, secrecy, source
        self._lock = lock or Lock(account="", region=scope.target.region)
        self._answers: dict[Address, Answer] = {}
        self._credentials = Credentials(scope, secrecy)
        self._fed: set[Address] = set()  # credentials that only a consumer knows of, by what they feed
        self.withheld: set[Address] = set()  # those of them that a template reads with no key
        self._judged: dict[tuple[Address, str, object], bool] = {}  # whether a source's text may be a credential
        self._texts: set[str] = set()
        self._found_texts: set[str] | None = None
        # Until AWS is asked, the newest version in the lock says whether its source is secret.
        by_age = sorted(self._lock.entries.items(), key=lambda item: item[1].modified or "")
        self._is_secret_now = {_source_of(address): entry.is_secret for address, entry in by_age}
        self._learn(answers or {})

    @property
    def has_called_aws(self) -> bool:
        return bool(self._answers)

    @property
    def has_failed_call(self) -> bool:
        return any(isinstance(answer, ReadFailure) and answer.is_about_target for answer in self._answers.values())

    def account(self) -> str:
        return self._source.account()

    def fetch(self, addresses: Collection[Address]) -> Mapping[Address, Answer]:
        answers = self._source.fetch(addresses)
        self._learn(answers)
        return answers

    def read(self, addresses: Iterable[Address]) -> None:
        """Ask what these sources are now. A label or a version can name a String of what is now a SecureString."""
        known = set(map(_source_of, filter(_is_latest, self._answers)))
        latest = (_latest(address) for address in addresses if spec_of(address).may_turn_secret)
        self._read_new(
            source for source in latest if _source_of(source) not in known and not self._secrecy.covers(source)
        )

    def read_without_programs(self, addresses: Iterable[Address]) -> None:
        """Like `read`, but start no root's `cli`, since the run may have no other need of these sources."""
        self.read(address for address in addresses if not self._scope.needs_program(address))

    def read_lock(self) -> None:
        """Ask about every source whose text the lock holds, and every key that has since been switched."""
        self.read_without_programs([*self._locked_values(), *(now for _, now in self._switches())])

    def read_keys(self) -> None:
        self.read_without_programs(self._scope.addresses().values())

    def read_earlier_versions(self) -> None:
        """Learn the text that each secret parameter had while it was plain."""
        parameters = {
            _latest(address)
            for address in (*self._known(), *self._scope.addresses().values())
            if self.is_secret(address)
        }
        parameters = {address for address in parameters | self._replaced() if address.is_parameter}
        self._read_new(parameters)
        earlier: list[Address] = []
        for address in parameters:
            if isinstance(now := self._answers[address], Entry) and now.version:
                numbers = {1, *range(max(int(now.version) - _VERSIONS_BACK, 1), int(now.version))}
                earlier += (address.at_version(str(number)) for number in numbers - {int(now.version)})
        self._read_new(earlier)

    def read_secrets(self) -> None:
        self._read_new(address for address in self._scope.addresses().values() if address.is_in_secrets_manager)

    def add_text(self, text: str) -> None:
        """Record the text that a deployment holds for a value that is now secret."""
        self._texts |= _forms(Entry(type="String", value=text))

    def add_credentials(self, usages: Iterable[Usage]) -> None:
        for usage in usages:
            self._fed |= usage.credentials
            self.withheld |= usage.withheld
        self._found_texts = None

    def is_secret(self, address: Address) -> bool:
        """Whether its text, now or as it is locked, may not be shown."""
        entries = (self._lock.entries.get(address), self._answers.get(address))
        return self.is_secret_source(address) or any(
            isinstance(entry, Entry) and self.is_credential(address, entry) for entry in entries
        )

    def is_credential(self, address: Address, entry: Entry) -> bool:
        """Whether this text of the source may be a credential that the manifest has not settled."""
        if address in self._fed or (entry.withheld and not self._credentials.is_settled(address)):
            return True
        keys = self._keys.get(address, ())
        # An export with no key is read only as part of a name, which the lock holds anyway.
        if entry.value is None or not (address.is_parameter or keys):
            return False
        if (asked := (address, entry.type, entry.value)) not in self._judged:
            self._judged[asked] = bool(self._credentials.why(address, text_and_items(entry)[0], *keys))
        return self._judged[asked]

    def scrub(self, lock: Lock) -> Lock:
        """The next lock, with no secret's or credential's text."""
        credentials = {
            address
            for address, entry in lock.entries.items()
            # A run that did not read the entry has only taken its text out.
            if (read := entry if entry.value is not None else self._lock.entries.get(address))
            and read.value is not None
            and self.is_credential(address, read)
        }
        lock = lock.scrubbed(lambda address: address in credentials or self.is_secret_source(address))
        withheld = {
            credential: replace(lock.entries[credential], withheld=True)
            for credential in credentials
            if credential.is_parameter
        }
        return replace(lock, entries={**lock.entries, **withheld})

    def is_secret_source(self, address: Address) -> bool:
        """Whether the source is secret now. Once a parameter is a SecureString, its earlier versions are secret too."""
        if address.is_in_secrets_manager or self._secrecy.covers(address):
            return True
        own = self._answers.get(address) or self._lock.entries.get(address)
        return bool(own and own.is_secret) or self._is_secret_now.get(_source_of(address), False)

    def is_secret_key(self, name: str) -> bool:
        address = self._address_of(name)
        return address is not None and self.is_secret(address)

    def exist(self) -> bool:
        """Whether the target has any secret at all."""
        addresses = (*self._known(), *self._scope.addresses().values())
        paths = (path.child(f"{path.name.rstrip('/')}/x") for path in addresses if path.is_path)
        return any(map(self.is_secret, (*addresses, *paths)))

    def in_lock(self) -> set[Address]:
        """The sources that have become secret, and that the lock still has as plain."""
        return set(filter(self.is_secret, self._locked_values())) | self._replaced()

    def made_since(self, time: str, created: Callable[[Address], str | None]) -> set[Address]:
        """The secrets that may have taken the place of a plain value since then, whose text can no longer be read.

        `created` tells a new secret from a new version of an old one, where it can.
        """
        found = set()
        for address, answer in self._answers.items():
            if isinstance(answer, ReadFailure):
                is_new = answer.is_secret
            else:
                is_first = answer.version == "1" or answer.type == "Secret"
                # Not every time is given to less than a second.
                is_new = is_first and self.is_secret(address) and (answer.modified or "")[:19] >= time[:19]
                is_new = is_new and (created(address) or ("" if answer.rotates else time))[:19] >= time[:19]
            if is_new:
                found.add(_latest(address))
        return found

    def unverified_user_data(self) -> set[Address]:
        """The lock's user data that today's scripts do not give from the lock's plain values."""
        locked = {address for address, entry in self._lock.entries.items() if entry.type == "UserData" and entry.value}
        if not locked:
            return locked
        lock = self._lock.scrubbed(self.in_lock().__contains__)
        keys = [declared.name for declared in self._scope.of_kind(UserDataSpec)]
        frozen = FrozenResolver(self._scope, self._secrecy, lock)
        outcomes = run_in_rounds(frozen, {key: partial(_user_data_address, key) for key in keys})
        return locked - {outcome.result for outcome in outcomes.values()}

    def to_scrub(self) -> set[Address]:
        """The lock's entries whose text is a secret, was built from one, or may have been."""
        exposed = self.in_lock()
        if not self.exist():
            return exposed
        return exposed | {
            address
            for address in self.unverified_user_data()
            if exposed or self.script_names_one(address) or self.are_in(str(self._lock.entries[address].value))
        }

    def script_names_one(self, user_data: Address) -> bool:
        """Whether today's script, or one that it includes, has a placeholder for a secret."""
        waiting = [key for key, address in self._scope.addresses().items() if address == user_data]
        for key in waiting:
            for name in self._placeholders(key):
                if self.is_secret_key(name):
                    return True
                if (inner := self._scope.by_folded.get(fold(name))) and inner not in waiting:
                    waiting.append(inner)
        return False

    def are_in(self, text: str) -> bool:
        """Whether `text` holds a text that a secret once had, in clear or encoded."""
        texts = self._texts | self._earlier_texts()
        return bool(texts) and any(secret in layer for layer in _unwrapped(text) for secret in texts)

    def _earlier_texts(self) -> set[str]:
        if self._found_texts is None:
            replaced = set(map(_source_of, self._replaced()))
            self._found_texts = {
                form
                for address, answer in (*self._lock.entries.items(), *self._answers.items())
                if isinstance(answer, Entry) and (self.is_secret(address) or _source_of(address) in replaced)
                for form in _forms(answer)
            }
        return self._found_texts

    def _read_new(self, addresses: Iterable[Address]) -> None:
        """Fetch what has no answer yet.

        A read that fails tells nothing, and must not stop a job that does not need the value.
        """
        if new := set(addresses) - self._answers.keys():
            self.fetch(new)

    def _learn(self, answers: Mapping[Address, Answer]) -> None:
        self._answers |= answers
        self._found_texts = None
        for address, answer in answers.items():
            if _is_latest(address) and (isinstance(answer, Entry) or answer.is_secret):
                self._is_secret_now[_source_of(address)] = answer.is_secret

    @cached_property
    def _keys(self) -> dict[Address, list[str]]:
        """Today's keys, and the lock's for the sources that no key names any more."""
        found: dict[Address, list[str]] = {}
        for key, address in self._scope.addresses().items():
            found.setdefault(address, []).append(key)
        return {address: [key] for key, address in self._lock.keys.items()} | found

    def _known(self) -> list[Address]:
        return [*self._lock.entries, *self._answers]

    def _locked_values(self) -> list[Address]:
        entries = self._lock.entries.items()
        return [
            address for address, entry in entries if entry.value is not None and entry.type not in ("Path", "UserData")
        ]

    def _switches(self) -> Iterator[tuple[Address, Address]]:
        """Where a key read from when it was locked, and where it reads from now."""
        for key, then in self._lock.keys.items():
            if (now := self._address_of(key, then)) and now != then:
                yield then, now

    def _replaced(self) -> set[Address]:
        """The locked values whose key now reads a secret, unless another key still reads them in clear."""
        left = {then for then, now in self._switches() if self.is_secret(now)}
        if not left:
            return left
        read = {then for key, then in self._lock.keys.items() if self._address_of(key, then) == then}
        # A run with --stack or --root may have taken the text out, and left the switch for later.
        plain = {address for address, entry in self._lock.entries.items() if entry.type in ("String", "StringList")}
        return {address for address in (left & plain) - read if not self._secrecy.covers(address)}

    def _address_of(self, name: str, likely: Address | None = None) -> Address | None:
        """A key's source today. `likely` spares a search among the parameters of a path."""
        with suppress(BridgeError):
            if key := self._scope.by_folded.get(fold(name)):
                return self._scope.address(key) if self._scope.keys[key].spec.has_address else None
            for declared in self._scope.of_kind(SsmPathSpec):
                if fold(name).startswith(fold(declared.name)):
                    path = self._scope.address(declared.name)
                    is_it = partial(_is_child, name, declared.name, path)
                    if found := likely if likely and is_it(likely) else next(filter(is_it, self._known()), None):
                        return found
        return None

    def _placeholders(self, key: str) -> list[str]:
        spec, at = self._scope.keys[key].spec, self._scope.keys[key].at
        if isinstance(spec, UserDataSpec):
            with suppress(BridgeError):  # the key's consumers report it
                files = [self._scope.manifest.folder / name for name in spec.files(partial(self._scope.expand, at=at))]
                return [
                    placeholder.key for file in files for placeholder in read_script(file, named_at=at).placeholders
                ]
        return []


def _user_data_address(key: str, values: Values) -> Address | None:
    return values.get(key).address


def _is_child(key: str, path_key: str, path: Address, address: Address) -> bool:
    return address.is_under(path) and fold(child_key(path_key, path.name, address.name)) == fold(key)


def _is_latest(address: Address) -> bool:
    return not (address.selectors and (address.get("label") or address.get("version")))


def _latest(address: Address) -> Address:
    return address if _is_latest(address) else address.changed(label=None, version=None)


@lru_cache(maxsize=2**15)  # a lock asks about each address several times, in each region
def _source_of(address: Address) -> Address:
    """One spelling for a source, whichever version is meant."""
    if not address.is_parameter:
        return address
    source = _latest(address)
    # An ARN may name another account's parameter of the same name.
    return source if source.name.startswith("arn:") else source._replace(name=bare_parameter_name(source.name))


def _forms(entry: Entry) -> set[str]:
    """What a script or a template can have made of a value: its text, its items, and what it decodes to."""
    text, items = text_and_items(entry)
    forms = {text or "", *(items or ())}
    with suppress(BridgeError):
        forms.add(decode(text or "").text)
    return {form.strip() for form in forms} - {""}


def _unwrapped(text: str, depth: int = 0) -> Iterator[str]:
    yield text
    if depth < _MAX_NESTING:
        for wrapped in {text, *_BASE64_RUN.findall(text)}:
            with suppress(BridgeError):
                if (inner := decode(wrapped).text) != wrapped:
                    yield from _unwrapped(inner, depth + 1)
