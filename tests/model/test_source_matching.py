"""Whether two partly known names can be one."""

import random
import re
from itertools import product

import pytest

from bridge.model.address import EXPORT, SECRET, SSM, Address
from bridge.model.dynamic_references import HOLE
from bridge.model.source_matching import (
    ACCOUNT,
    NameIndex,
    is_same_source,
    may_be_same_source,
    may_overlap,
    source_names,
)

SECRET_ARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:"
PARAMETER_ARN = "arn:aws:ssm:eu-west-1:111122223333:parameter"


def texts(alphabet, longest):
    return ["".join(letters) for size in range(longest + 1) for letters in product(alphabet, repeat=size)]


def test_two_patterns_overlap_exactly_when_some_text_fits_both():
    candidates = texts("ab", 6)  # if any text fits two patterns of up to 4 characters, one of these does
    fitting = {
        pattern: frozenset(filter(re.compile(pattern.replace(HOLE, ".*")).fullmatch, candidates))
        for pattern in texts(f"ab{HOLE}", 4)
    }

    wrong = [
        (one, other)
        for one, other in product(fitting, repeat=2)
        if may_overlap(one, other) != bool(fitting[one] & fitting[other])
    ]

    assert wrong == []


def test_a_source_may_be_itself_however_it_is_spelled_and_whatever_part_is_hidden():
    chance = random.Random(1)

    def spelled(kind, name):
        start = chance.randrange(len(name) + 1)
        name = chance.choice([name, name[:start] + HOLE + name[chance.randrange(start, len(name) + 1) :]])
        if kind == SSM:
            return Address(SSM, chance.choice([name, f"{name}:3", f"{PARAMETER_ARN}{name}"]))
        return Address(SECRET, chance.choice([name, f"{SECRET_ARN}{name}", f"{SECRET_ARN}{name}-AbCdEf"]))

    for _ in range(2000):
        kind = chance.choice([SSM, SECRET])
        name = "/" + "/".join(chance.choices(["app", "db", "a", "host-1"], k=chance.randint(1, 3)))
        one, other = spelled(kind, name), spelled(kind, name)

        assert may_be_same_source(one, other), (one, other)
        assert NameIndex([one], source_names).candidates(source_names(other)) == [one]
        assert is_same_source(one, other) == (HOLE not in one.name + other.name)


@pytest.mark.parametrize(
    ("one", "other", "may_be", "is_same"),
    [
        (Address(SSM, "host"), Address(SSM, "/host"), True, True),
        (Address(SSM, f"{HOLE}/host"), Address(SSM, "host"), True, False),
        (Address(SECRET, f"{HOLE}/db"), Address(SECRET, "db"), False, False),
        (Address(SSM, f"/a/{HOLE}/x/{HOLE}"), Address(SSM, "/a/b/y/c"), False, False),
        (Address(SSM, "/a"), Address(SECRET, "/a"), False, False),
        (Address(EXPORT, f"vpc-{ACCOUNT}"), Address(EXPORT, f"vpc-{ACCOUNT}"), True, True),
        (Address(EXPORT, f"vpc-{ACCOUNT}"), Address(EXPORT, "vpc-111122223333"), True, False),
        (Address(EXPORT, HOLE), Address(EXPORT, HOLE), True, False),
    ],
)
def test_names_are_compared_as_their_service_does(one, other, may_be, is_same):
    for pair in ((one, other), (other, one)):
        assert (may_be_same_source(*pair), is_same_source(*pair)) == (may_be, is_same)
