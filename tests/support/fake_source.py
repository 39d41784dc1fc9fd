"""Values in-process, over a source backed by a dict."""

from bridge.lock import Lock
from bridge.manifest import load
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.model.address import Address, Entry
from bridge.model.problems import raise_any
from bridge.resolve import run_in_rounds
from bridge.resolve.resolver import LiveResolver
from bridge.resolve.updating import UpdatingResolver
from bridge.sources.protocol import ReadFailure

ACCOUNT = "123456789012"


def parameter(value="value", version=3, type="String"):
    return Entry(type=type, version=str(version), value=None if type == "SecureString" else value)


def secret(name, version="V", *, rotates=False):
    arn = f"arn:aws:secretsmanager:us-east-1:{ACCOUNT}:secret:{name}-AbCdEf"
    return Entry(type="Secret", version=version, arn=arn, rotates=rotates)


class FakeSource:
    """`entries` is keyed by address text, such as "ssm:/app/host?label=stable". `otherwise` answers for the rest."""

    def __init__(self, entries=None, otherwise=None):
        self.entries = {Address.parse(address): entry for address, entry in (entries or {}).items()}
        self.otherwise = otherwise or (lambda address: ReadFailure(message=f"{address} does not exist", is_absent=True))
        self.rounds = []

    def account(self):
        return ACCOUNT

    def fetch(self, addresses):
        self.rounds.append(sorted(map(str, addresses)))
        return {address: self.entries.get(address) or self.otherwise(address) for address in addresses}


def resolver_for(manifest_path, source, *, locked=False):
    """For the manifest's first target. `locked` holds versions, as a first `lock` does."""
    manifest = load(manifest_path)
    target = manifest.targets()[0]
    scope, secrecy = Scope(manifest, target, source.account), Secrecy(manifest)
    if locked:
        return UpdatingResolver(scope, secrecy, source, Lock(account=ACCOUNT, region=target.region))
    return LiveResolver(scope, secrecy, source)


def resolve(manifest_path, source, job, *, locked=False):
    """What `job(values)` gives once all is fetched; BridgeError if anything could not be."""
    outcome = run_in_rounds(resolver_for(manifest_path, source, locked=locked), {"job": job})["job"]
    raise_any(outcome.usage.problems)
    return outcome.result
