"""The new manifest before it is written: everything that the stacks and roots read, merged into keys."""

from bridge.adoption.accounts import accounts_needed, environment_credentials
from bridge.adoption.credentials import SuspectedCredentials
from bridge.adoption.keys import DraftKey, SourceName, ValueReader, make_keys, source_name_in
from bridge.adoption.repository import FoundRepository
from bridge.adoption.roots.lookups import root_lookups
from bridge.adoption.roots.root_needs import RootKeys, RootNeeds
from bridge.adoption.stacks.stack_needs import guessed_names, stack_needs
from bridge.manifest.specs import spec_of
from bridge.model.address import SSM
from bridge.model.consumer import Consumer
from bridge.model.credentials import why_credential
from bridge.model.problems import Problem
from bridge.model.reads import Read
from bridge.terraform.lookups.written_sources import WrittenSources


class ManifestDraft:
    """The keys, stacks, roots and credentials of the new manifest. Its text, the report and `--verify` read this."""

    def __init__(self, repository: FoundRepository, problems: list[Problem]) -> None:
        self.repository, self.targets = repository, repository.targets
        # What templates read is compared only with roots, and between environments.
        with_reads = bool(repository.roots) or len(self.targets.regions) > 1
        self.stacks = [
            stack_needs(stack, self.targets.common, with_reads=with_reads, problems=problems)
            for stack in repository.stacks
        ]
        problems += guessed_names(self.stacks)
        found = root_lookups(repository.roots, self.targets)
        suspects = SuspectedCredentials(self.stacks, found, self.targets)
        found = list(map(suspects.without_unmarkable, found))
        read_by_stacks = {name for stack in self.stacks for name in stack.reads}
        self.root_needs = RootNeeds(found, self.targets, repository.top, read_by_stacks)
        every = [need for stack in self.stacks for need in stack.needs.values()]
        every += (need for needs in self.root_needs.by_lookup.values() for need in needs.values())
        self.keys = make_keys(every, {name for stack in self.stacks for name in stack.reserved}, self.targets)
        for key in (key for key in self.keys if spec_of(key.source).takes_sensitive):
            reasons = (suspects.why(env, address) for env, address in key.sources.items())
            key.credential = next(filter(None, reasons), None if key.source.is_path else why_credential(key.name))
        self.credentials = environment_credentials(self.stacks, found, self.root_needs.credentials, self.targets)
        self.accounts_needed = accounts_needed(self.keys, self.stacks, self.targets, self.credentials)
        self.key_of = {need: key for key in self.keys for need in key.needs}
        self.shared = {key: readers for key in self.keys if (readers := self._readers_in_both_tools(key))}
        secure = {name for stack in self.stacks for name, read in stack.reads.items() if _is_ssm_secure(read)} | {
            source_name_in(scope.env, SSM, self.targets.fill(name, scope.env))
            for root in found
            for scope in root.scopes.values()
            for name in WrittenSources(scope).secure_strings()
        }
        secrets = {key for key in self.keys if key.credential or not secure.isdisjoint(_names(key))}
        self.roots = [
            RootKeys(
                found=root,
                by_lookup={
                    lookup: {read: self.key_of[need] for read, need in self.root_needs.by_lookup[lookup].items()}
                    for lookup in root.converted
                },
                secrets=secrets,
            )
            for root in found
        ]
        problems += repository.code.faults  # last, since an expression is parsed only when it is read

    def _readers_in_both_tools(self, key: DraftKey) -> list[ValueReader]:
        """The stacks and roots that read the key's source; empty unless there is one of each."""
        roots = [need.reader for need in key.needs if need.reader.consumer.kind == "root"]
        if not roots or any(address.is_elsewhere for address in key.sources.values()):
            return []
        names = _names(key)
        paths = {env: address for env, address in key.sources.items() if address.is_path}
        stacks = {
            needs.stack.name: ValueReader(Consumer("stack", needs.stack.name), read.at)
            for needs in self.stacks
            for source, read in reversed(list(needs.reads.items()))
            if source in names
            or (source.kind == SSM and source.env in paths and paths[source.env].holds(f"/{source.name}"))
        }
        return [*stacks.values(), *dict.fromkeys(roots)] if stacks else []


def _is_ssm_secure(read: Read) -> bool:
    return read.written.startswith("{{resolve:ssm-secure:")


def _names(key: DraftKey) -> set[SourceName]:
    return {source_name_in(env, address.kind, address.name) for env, address in key.sources.items()}
