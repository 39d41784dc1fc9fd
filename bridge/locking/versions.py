"""What AWS tells of the versions of one target's sources, without any text that may be a credential."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property

from bridge.aws.client import in_parallel
from bridge.aws.errors import AwsError
from bridge.locking.password_readers import ask_readers
from bridge.locking.sides import Side
from bridge.model.address import Address, Entry
from bridge.model.problems import BridgeError, Problem
from bridge.resolve.credentials import Credentials
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.value import text_and_items
from bridge.run.session import Session
from bridge.sources.protocol import ReadFailure
from bridge.sources.versions import SourceVersion, list_versions
from bridge.userdata.credential_lines import masked_lines
from bridge.userdata.decode import decode

Locked = tuple[Address, Entry]


def source_of(address: Address) -> Address:
    """The address without whatever picks one of its versions."""
    return address.changed(label=None, version=None, stage=None)


class Versions:
    """`history` and `--values` both read through this, so it alone decides which text from AWS they show."""

    def __init__(self, session: Session, side: Side) -> None:
        self.warnings: list[Problem] = []
        self._session, self._side = session, side
        self._secrets = SecretTracker(
            side.scope, session.secrecy, side.lock, session.accounts.source(side.scope.target, side.lock)
        )
        self._secrets.add_credentials(outcome.usage for outcome in side.outcomes.values())
        self._credentials = Credentials(side.scope, session.secrecy)
        self._feeds_a_password: set[Address] = set()
        self._was_secret: set[Address] = set()
        self._is_unknown: set[Address] = set()  # AWS or the code did not tell whether it is a credential
        self._hidden: set[Address] = set()

    def ask_readers(self, addresses: Collection[Address]) -> None:
        """Learn what these feed, which must be known before `listed` shows their texts."""
        if parameters := [address for address in addresses if address.is_parameter]:
            verdict = ask_readers(self._session, self._side, parameters)
            self._feeds_a_password |= verdict.credentials
            self._is_unknown.update(verdict.doubts)
            self.warnings += dict.fromkeys(verdict.doubts.values())

    def listed(self, addresses: Collection[Address], found: list[SourceVersion]) -> list[SourceVersion]:
        """Return the versions of one source, which the target reads at these addresses, as they may be shown."""
        self._learn(min(addresses), found)
        if not (found and min(addresses).is_parameter):
            return found
        self._read_present(addresses)
        is_judged = any(map(self._is_judged, addresses))
        return [
            replace(each, value=None, withheld=True)
            if any(self._hides(address, each) for address in addresses)
            else replace(each, value=each.value if is_judged else None)
            for each in found
        ]

    def described(self, entries: Collection[Locked]) -> dict[Locked, SourceVersion]:
        """Return each lock entry with its author, and a pin with its text."""
        versioned = [(address, entry) for address, entry in entries if address.is_parameter and entry.version]
        described = {locked: SourceVersion(**asdict(locked[1])) for locked in entries}
        if not versioned:
            return described
        self._secrets.account()  # without the right credentials, the run stops
        self._read_present({address for address, _ in versioned})
        self.ask_readers({address for address, entry in versioned if entry.value is None})
        exact = self._secrets.fetch({address.at_version(entry.version or "") for address, entry in versioned})
        authors = self._authors({address for address, _ in versioned})
        for address, entry in versioned:
            found = exact[address.at_version(entry.version or "")]
            if isinstance(found, ReadFailure) or found.modified != entry.modified:
                why = found.message if isinstance(found, ReadFailure) else "it was deleted and created again"
                self.warnings.append(
                    Problem(message=f"version {entry.version} of {address.name} cannot be read: {why}")
                )
                continue
            text = entry.value
            if text is None and self._hides(address, found):
                self._hidden.add(address)
            elif text is None and self._is_judged(address):
                text = found.value
            author = authors.get((source_of(address), entry.version))
            described[address, entry] = replace(described[address, entry], value=text, author=author)
        return described

    def hidden(self, addresses: Collection[Address]) -> set[Address]:
        """Return those of which no text may be shown, not even the lock's. A script may hold any of the lock's."""
        scripts = {address for address in addresses if address.is_user_data}
        texts = {at for at, entry in self._side.lock.entries.items() if entry.value is not None and not at.is_path}
        if asked := texts if scripts else texts.intersection(addresses):
            self._secrets.account()
            self._secrets.read_without_programs(asked)
        return set(filter(self._is_secret, addresses)) | (scripts if any(map(self._is_secret, asked)) else set())

    def _is_secret(self, address: Address) -> bool:
        return address in self._hidden or source_of(address) in self._was_secret or self._secrets.is_secret(address)

    def _read_present(self, addresses: Collection[Address]) -> None:
        """The old text of what is secret now is a secret too."""
        present = self._secrets.fetch(set(map(source_of, addresses)))
        for address in addresses:
            if isinstance(now := present[source_of(address)], ReadFailure):
                self._is_unknown.add(address)
            elif self._secrets.is_credential(address, now):
                self._hidden.add(address)

    def _authors(self, addresses: Collection[Address]) -> dict[tuple[Address, str | None], str | None]:
        """Only its history tells whether a parameter was once a SecureString, so without that it shows no text."""
        sources = sorted(set(map(source_of, addresses)))
        connection = self._session.accounts.connection(self._side.scope.target)

        def read(source: Address) -> list[SourceVersion] | AwsError:
            try:
                return list_versions(self._session.aws, connection, source)
            except AwsError as cause:
                return cause

        found = dict(zip(sources, in_parallel(read, sources), strict=True))
        if failure := next((each.problems[0] for each in found.values() if isinstance(each, AwsError)), None):
            self.warnings.append(
                replace(failure, message=f"authors and the texts of pins are left out: {failure.message}")
            )
        listed = {source: versions for source, versions in found.items() if isinstance(versions, list)}
        self._is_unknown.update(address for address in addresses if source_of(address) not in listed)
        for source, versions in listed.items():
            self._learn(source, versions)
        return {(source, each.version): each.author for source, versions in listed.items() for each in versions}

    def _learn(self, address: Address, versions: list[SourceVersion]) -> None:
        if any(each.is_secret for each in versions):
            self._was_secret.add(source_of(address))

    def _hides(self, address: Address, entry: Entry) -> bool:
        if entry.is_secret or self._is_secret(address) or address in self._feeds_a_password:
            return True
        texts = {text_and_items(entry)[0] or ""}
        with suppress(BridgeError):  # a key may once have had `decode`
            texts.add(decode(min(texts)).text)
        return not self._credentials.is_settled(address) and any(
            self._secrets.is_credential(address, replace(entry, value=text)) or masked_lines(text) for text in texts
        )

    def _is_judged(self, address: Address) -> bool:
        """Only a value's readers tell whether it feeds a password, so a pin that nothing reads today is not shown."""
        return address in self._read and address not in self._is_unknown

    @cached_property
    def _read(self) -> set[Address]:
        return set(self._side.lock.keys.values()).union(*(each.usage.entries for each in self._side.outcomes.values()))
