"""Parameter Store: `ssm` and `ssm_path`."""

import re
from collections import Counter
from collections.abc import Collection
from functools import partial

from bridge.aws.client import Reply, in_parallel
from bridge.manifest.names import parameter_name_problem
from bridge.manifest.specs import SsmPathSpec, SsmSpec
from bridge.model.address import ONE_LEVEL, Address, Entry, bare_parameter_name
from bridge.model.problems import BridgeError
from bridge.sources.fetchers import FetchContext, call_failure, fetches, merged, timestamp
from bridge.sources.protocol import Answer, ReadFailure

BATCH = 10
_SELECTORS = {"version": re.compile(r"[1-9][0-9]*"), "label": re.compile(r"[A-Za-z_.-][A-Za-z0-9_.-]{0,99}")}


@fetches(SsmSpec)
def fetch_parameters(context: FetchContext, addresses: Collection[Address]) -> dict[Address, Answer]:
    answers: dict[Address, Answer] = {address: fault for address in addresses if (fault := _malformed(address))}
    answers |= _read(context, [address for address in addresses if address not in answers])
    # AWS answers alike for a missing parameter and a missing version or label, and only the first may take a default.
    unclear = {
        address: address.changed(label=None, version=None)
        for address, answer in answers.items()
        if _selector(address) and isinstance(answer, ReadFailure) and answer.is_absent
    }
    latest = answers | _read(context, set(unclear.values()) - answers.keys())
    for address, bare in unclear.items():
        found = latest[bare]
        answers[address] = found if isinstance(found, ReadFailure) else _not_selectable(context, address, found)
    return answers


@fetches(SsmPathSpec)
def fetch_paths(context: FetchContext, addresses: Collection[Address]) -> dict[Address, Answer]:
    return merged(in_parallel(partial(_read_path, context), addresses))


def _read(context: FetchContext, addresses: Collection[Address]) -> dict[Address, Answer]:
    return merged(in_parallel(partial(_read_batch, context), _batches(addresses)))


def _batches(addresses: Collection[Address]) -> list[list[Address]]:
    """Split the addresses into calls.

    No batch holds one name twice, because not every endpoint says which selector it answered.
    """
    ordered = sorted(addresses, key=lambda address: (bare_parameter_name(address.name), address))
    repeats = Counter(bare_parameter_name(address.name) for address in addresses)
    count = max([-(-len(ordered) // BATCH), *repeats.values()])
    return [ordered[start::count] for start in range(count)]


def _read_batch(context: FetchContext, batch: list[Address]) -> dict[Address, Answer]:
    names = [address.name + _selector(address) for address in batch]
    try:
        reply = context.aws.call(context.connection, "ssm:GetParameters", resource=", ".join(names), Names=names)
    except BridgeError as cause:
        return dict.fromkeys(batch, call_failure(cause))
    found = {
        (bare_parameter_name(parameter["Name"]), parameter.get("Selector") or ""): parameter
        for parameter in reply.get("Parameters", ())
    }
    invalid = {bare_parameter_name(name).partition(":")[0] for name in reply.get("InvalidParameters", ())}
    answers: dict[Address, Answer] = {}
    for address, asked in zip(batch, names, strict=True):
        name = bare_parameter_name(address.name)
        parameter = found.get((name, _selector(address))) or found.get((name, ""))
        if parameter and address.get("version") in (None, str(parameter["Version"])):
            answers[address] = _entry(parameter)
        # Some endpoints leave a missing label out of both lists; a read of the bare name tells what is missing.
        elif name in invalid or (_selector(address) and not parameter and "Parameters" in reply):
            message = f"the parameter {address.name} does not exist in {context.connection.region}"
            answers[address] = ReadFailure(message=message, fix="create it, or correct the name", is_absent=True)
        else:
            answers[address] = _unanswered(context, "ssm:GetParameters", asked)
    return answers


def _read_path(context: FetchContext, path: Address) -> dict[Address, Answer]:
    if fault := _malformed(path):
        return {path: fault}
    is_recursive = not path.has(ONE_LEVEL)
    pages = context.aws.pages(
        context.connection, "ssm:GetParametersByPath", resource=path.name, Path=path.name, Recursive=is_recursive
    )
    try:
        listed = [page.get("Parameters") for page in pages]
    except BridgeError as cause:
        return {path: call_failure(cause)}
    if None in listed:
        return {path: _unanswered(context, "ssm:GetParametersByPath", path.name)}
    children = {path.child(parameter["Name"]): _entry(parameter) for page in listed for parameter in page or ()}
    return {path: Entry(type="Path", value=tuple(sorted(child.name for child in children))), **children}


def _unanswered(context: FetchContext, action: str, asked: str) -> ReadFailure:
    message = f"{action} in {context.connection.region} did not answer for {asked}"
    return ReadFailure(message=message, fix="check the proxy and AWS_ENDPOINT_URL", is_about_target=True)


def _entry(parameter: Reply) -> Entry:
    return Entry(
        type=parameter["Type"],
        version=str(parameter["Version"]),
        modified=timestamp(parameter.get("LastModifiedDate")),
        # A SecureString's Value is ciphertext, and is dropped here.
        value=parameter["Value"] if parameter["Type"] in ("String", "StringList") else None,
        arn=parameter.get("ARN"),
    )


def _selector(address: Address) -> str:
    chosen = address.selectors and (address.get("version") or address.get("label"))
    return f":{chosen}" if chosen else ""


def _malformed(address: Address) -> ReadFailure | None:
    """Return why an address cannot be asked for, since one bad name would fail its whole batch."""
    if problem := parameter_name_problem(address.kind, address.name):
        return ReadFailure(message=problem.message, fix=problem.fix)
    for kind, text in address.selectors:
        if kind in _SELECTORS and not _SELECTORS[kind].fullmatch(text):
            fix = "a version is a number from 1, and a label never starts with a digit"
            return ReadFailure(message=f"{text!r} cannot be a {kind} of {address.name}", fix=fix)
    return None


def _not_selectable(context: FetchContext, address: Address, latest: Entry) -> ReadFailure:
    where = f"{address.name} in {context.connection.region}"
    if label := address.get("label"):
        fix = "put the label on a version with `aws ssm label-parameter-version`, or correct it"
        return ReadFailure(message=f"no version of {where} has the label {label}", fix=fix)
    message = f"{where} has no version {address.get('version')}; the latest is {latest.version}"
    return ReadFailure(message=message, fix="choose a version that exists: AWS keeps the last 100")
