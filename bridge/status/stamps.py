"""Compare a copy's stamps with the deployed stack's."""

from collections.abc import Iterator, Sequence

from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.status.compared_stack import ComparedStack
from bridge.status.report import Holding, Verdict


def startup_holdings(stack: ComparedStack) -> Iterator[Holding]:
    """What the containers under `restart` read when they start."""
    for each in stack.built.startup_values:
        floating = Verdict("floating", f"{each.at}: a new task of {each.task} reads the latest version")
        note = f"{each.task} was deployed with other versions of its container's secrets, or without `restart`"
        yield Holding(each.address, _fault(stack, each.path, each.stamp, note) or floating, needs_source=True)


def function_holdings(stack: ComparedStack, compared: Sequence[Holding]) -> Iterator[Holding]:
    """The values that a stack holds and a function's alias may not, since the stack was deployed without the copy.

    A value that differs changes a stamp too. Which stamp is then no news, and would hide the values that agree.
    """
    if not stack.is_built_whole or any(each.verdict.state == "differs" for each in compared):
        return
    for each in stack.built.stamped_functions:
        note = f"{each.name} was deployed with an old stamp or none, so its published version may hold an older value"
        if verdict := _fault(stack, each.path, each.stamp, note):
            yield from (Holding(source, verdict) for source in each.sources or [f"{stack.key}.{each.name}"])


def _fault(stack: ComparedStack, path: StackPath, stamp: str, note: str) -> Verdict | None:
    if any(member.fault for own, member in stack.deployed.items() if own == path[: len(own)]):
        return Verdict("unknown", "the deployed template cannot be read", stack.redeploy)
    member = stack.deployed.get(path)
    is_there = member is not None and member.template is not None and stamp in member.template.document.text
    return Verdict("differs", note, stack.redeploy) if stack.deployed and not is_there else None
