"""Ask AWS about sources. A call that fails stops the job, since it says nothing about the value."""

from collections.abc import Callable, Collection

from bridge.model.address import Address
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.sources.protocol import Answer, Failure, raise_failed_calls

_SECRET_BY_PARAMETER = "/aws/reference/"


def answers(live: Resolver, addresses: Collection[Address]) -> dict[Address, Answer]:
    found = ask_all(live, addresses)
    raise_failed_calls(found.values())
    return found


def answers_or_refusals(new_resolver: Callable[[], Resolver], addresses: Collection[Address]) -> dict[Address, Answer]:
    """For sources that generation does not read. A role may well be denied them, so a refusal is an answer."""
    found: dict[Address, Answer] = {
        address: Failure(
            message=f"{address.name} can be read only with decryption", is_about_target=True, request_rejected=True
        )
        for address in addresses
        if address.is_parameter and address.name.startswith(_SECRET_BY_PARAMETER)
    }
    asked = ask_all(new_resolver(), [address for address in addresses if address not in found])
    # One name that is denied fails its whole batch.
    again = [address for address, each in asked.items() if address.is_parameter and request_rejected(each)]
    if len(again) > 1:
        reader = new_resolver()
        for address in again:
            asked |= ask_all(reader, [address])
    raise_failed_calls(each for each in asked.values() if not request_rejected(each))
    return found | asked


def request_rejected(answer: Answer) -> bool:
    return isinstance(answer, Failure) and answer.request_rejected
