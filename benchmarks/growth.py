"""The jobs that have no peer. Each runs on some stacks and their parameters, and on ten times as many of both."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.assembly import write_app
from benchmarks.estate import FED, REFERENCES, REGIONS, write_estate
from benchmarks.measure import Bench, Measured
from benchmarks.rows import Figure, Lines, Size, _require
from benchmarks.store import deploy

_REGIONS = REGIONS[:2]


def status(bench: Bench, size: Size) -> Lines:
    def job(stacks: int) -> Measured:
        folder = _locked_estate(bench, stacks)
        bench.run(["generate-params", "--all", "--frozen"], folder)
        deploy(bench.url, [_deployed(copy) for copy in folder.glob("build/*/*/*/template.yaml")])
        run = bench.run(["parambridge", "status", "--all", "--frozen", "--strict", "--format", "json"], folder)
        for target in _targets(run):
            held = [user["state"] for value in target["values"] if value["address"] for user in value["users"]]
            _require([consumer["state"] for consumer in target["consumers"]] == ["ok"] * stacks, "the stacks' states")
            _require(held == ["ok"] * stacks * REFERENCES, "the values' states")
        return run

    return _compared(bench, _stacks(size), "status --all, 2 targets of {} stacks", job, repeats=1)


def graph(bench: Bench, size: Size) -> Lines:
    def job(stacks: int) -> Measured:
        run = bench.run(["parambridge", "graph", "--all", "--format", "json"], _locked_estate(bench, stacks))
        for target in _targets(run):
            waves = [[stack["key"] for stack in wave] for wave in target["waves"]]
            _require(waves == [[f"s{n}"] for n in range(stacks)] and len(target["edges"]) == stacks - 1, "the waves")
        return run

    return _compared(bench, _stacks(size), "graph --all, 2 targets of {} stacks", job)


def uses(bench: Bench, size: Size) -> Lines:
    def job(stacks: int) -> Measured:
        run = bench.run(["parambridge", "uses", "--all", "--format", "json"], _locked_estate(bench, stacks))
        # A stack names each of its parameters in a reference, and takes the first few as its own parameters too.
        expected = {f"P{n}": [f"s{n // REFERENCES}"] * (1 + (n % REFERENCES < FED)) for n in range(stacks * REFERENCES)}
        for target in _targets(run):
            found = {value["key"]: [use["key"] for use in value["uses"]] for value in target["values"] if value["key"]}
            _require(found == expected | {"Env": sorted(f"s{n}" for n in range(stacks))}, "the uses")
        return run

    return _compared(bench, _stacks(size), "uses --all, 2 targets of {} stacks", job)


def cdk(bench: Bench, size: Size) -> Lines:
    def job(stacks: int) -> Measured:
        if not (folder := bench.folder / f"cdk-{stacks}").exists():
            bench.run(["parambridge", "lock", "--all"], write_app(folder, stacks=stacks))
        shutil.rmtree(folder / "build", ignore_errors=True)
        run = bench.run(["generate-params", "--all", "--frozen"], folder)
        (copy,) = folder.glob("build/*/*/app/cdk.out")
        pins = [path.read_bytes().count(b":3}}") for path in copy.glob("*.template.json")]
        _require(pins == [REFERENCES // 2] * stacks * 2, "the pinned templates")
        _require(len(list(copy.glob("asset.*/index.py"))) == stacks, "the copy's assets")
        return run

    return _compared(bench, size.templates // 2, "generate-params, a CDK app of {} stacks", job)


ROWS = {row.__name__: row for row in (status, graph, uses, cdk)}


def _compared(bench: Bench, stacks: int, what: str, job: Callable[[int], Measured], *, repeats: int = 3) -> Lines:
    counts = (stacks, stacks * 10)
    small, large = bench.in_turn(*(partial(job, count) for count in counts), repeats=min(bench.repeats, repeats))
    yield from ((what.format(count), run) for count, run in zip(counts, (small, large), strict=True))
    yield Figure("time at ten times the size", large.seconds / small.seconds, 12)


def _stacks(size: Size) -> int:
    """Fewer than the estate has, so that ten times as many take well under a minute."""
    return max(size.templates * 3 // 10, 1)


def _locked_estate(bench: Bench, stacks: int) -> Path:
    if not (folder := bench.folder / f"chain-{stacks}").exists():
        write_estate(folder, parameters=stacks * REFERENCES, templates=stacks, regions=len(_REGIONS), is_chain=True)
        bench.run(["parambridge", "lock", "--all"], folder)
    return folder


def _deployed(copy: Path) -> dict[str, object]:
    parameters = json.loads(copy.with_name("params.json").read_bytes())
    return {
        "region": copy.parents[1].name,
        "name": f"{copy.parent.name}-e0",
        "exports": [f"e0-{copy.parent.name}"],
        "template": copy.read_text(),
        "parameters": {parameter["ParameterKey"]: parameter["ParameterValue"] for parameter in parameters},
    }


def _targets(run: Measured) -> list[dict]:
    targets = json.loads(run.stdout)["targets"]
    _require(sorted(target["region"] for target in targets) == sorted(_REGIONS), "the targets")
    return targets
