"""The benchmarks still run, and their stand-in still throttles."""

import re
import sys

import pytest

from benchmarks.store import Bucket
from tests.support.environment import REPOSITORY
from tests.support.project import execute

pytestmark = pytest.mark.extended


@pytest.mark.long
def test_every_row_runs_on_a_tiny_estate():
    result = execute([sys.executable, "-m", "benchmarks", "--small", "--repeats", "1"], cwd=REPOSITORY, expect=None)
    assert (result.code, result.stderr) == (int("MISSED" in result.stdout), "")
    assert re.findall(r"^(\w+) +seconds", result.stdout, re.M) == [
        "live",
        "crowd",
        "plan",
        "locked",
        "check",
        "lock",
        "generate",
        "scale",
        "status",
        "graph",
        "uses",
        "cdk",
    ]
    assert re.findall(r"=> (.*(?:calls|modules).*)", result.stdout) == [
        "calls: 2 (at most 2: met)",
        "calls: 0 (at most 0: met)",
        "Parameter Store calls a target: 2 (at most 2: met)",
        "calls a target for a secret: 1 (at most 1: met)",
        "calls a target for a stack: 1 (at most 1: met)",
        "calls for the account: 1 (at most 1: met)",
        "calls with --no-verify: 0 (at most 0: met)",
        "calls of external, plain text: 0 (at most 0: met)",
        "AWS modules loaded by external, plain text: 0 (at most 0: met)",
        "calls of external, --frozen: 0 (at most 0: met)",
        "AWS modules loaded by external, --frozen: 0 (at most 0: met)",
        "Parameter Store calls a target: 2 (at most 2: met)",
        "calls: 0 (at most 0: met)",
    ]


def test_the_quota_is_a_burst_and_then_a_rate():
    bucket = Bucket()
    assert [sum(bucket.take(now) for _ in range(100)) for now in (0, 0.5, 60)] == [40, 20, 40]
