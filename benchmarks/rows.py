"""The jobs that are measured, each with its peer and its target. A job whose result is wrong gives no figure."""

import json
import math
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.estate import REFERENCES, REGIONS, parameter_name, write_estate
from benchmarks.measure import Bench, Measured
from benchmarks.store import BURST, RATE, deploy, value_of

REPOSITORY = Path(__file__).resolve().parents[1]
TERRAFORM = REPOSITORY / ".tools" / "terraform"
_IMPORTS = "import dataclasses, json, pathlib, typing, yaml; from pydantic import BaseModel"
_PROVIDER = """
provider "aws" {
  region                      = "us-east-1"
  skip_metadata_api_check     = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}

data "aws_ssm_parameter" "one" {
  name = "/one"
}
"""


@dataclass(frozen=True, kw_only=True, slots=True)
class Size:
    parameters: int
    templates: int
    envs: int

    @property
    def targets(self) -> int:
        return self.envs * len(REGIONS)

    @property
    def batches(self) -> int:
        return -(-self.parameters // 10)


@dataclass(frozen=True, slots=True)
class Figure:
    name: str
    value: float
    at_most: float | None = None


Lines = Iterator[tuple[str, Measured] | Figure]


def live(bench: Bench, size: Size) -> Lines:
    folder = write_estate(bench.folder / "live", parameters=size.parameters)
    names = _names(size.parameters)
    ours, peer = bench.in_turn(
        partial(_external, bench, folder, size.parameters),
        partial(bench.run, [sys.executable, "-c", peers.BATCHES], folder, json.dumps(names)),
    )
    _require(json.loads(peer.stdout) == {name: value_of(name) for name in names}, "the script's values")
    yield f"external, {size.parameters} live parameters", ours
    yield "boto3 script, batches on 8 threads", peer
    yield Figure("time against the script", ours.seconds / peer.seconds, 0.8)
    yield Figure("calls", ours.by_service.total(), size.batches)


def crowd(bench: Bench, size: Size) -> Lines:
    """As many at once as Terraform starts."""
    folder = write_estate(bench.folder / "crowd", parameters=size.parameters)
    (folder / "query.json").write_text('{"env": "e0"}')
    ten = "for n in 0 1 2 3 4 5 6 7 8 9; do parambridge external < query.json > $n.out & done; wait"
    ours = bench.run(["sh", "-c", ten], folder)
    results = [path.read_text() for path in folder.glob("*.out")]
    _require(
        len(results) == 10 and all(_has_values(result, size.parameters) for result in results), "the queries' values"
    )
    yield f"ten externals at once, {size.parameters} live parameters each", ours
    if (floor := (10 * size.batches - BURST) / RATE) > 0:
        yield Figure(f"time against the {floor:.0f} s that the quota needs", ours.seconds / floor)


def plan(bench: Bench, size: Size) -> Lines:
    folder, names = write_estate(bench.folder / "plan", parameters=size.parameters), _names(size.parameters)
    module = json.dumps(str(REPOSITORY / "terraform/modules/parameters"))
    roots = {
        "base": 'output "all" { value = nonsensitive(data.aws_ssm_parameter.one.value) }',
        "ours": f'module "p" {{\n  source = {module}\n  env = "e0"\n}}\noutput "all" {{ value = module.p.values }}',
        "peer": f'data "aws_ssm_parameter" "p" {{\n  for_each = toset({json.dumps(names)})\n  name = each.key\n}}\n'
        'output "all" { value = { for name, p in data.aws_ssm_parameter.p : name => nonsensitive(p.value) } }',
    }
    terraform = TERRAFORM / "bin" / "terraform"
    for name, code in roots.items():
        (folder / name).mkdir()
        (folder / name / "main.tf").write_text(f"{_PROVIDER}\n{code}\n")
        bench.run([terraform, "init", "-input=false", f"-plugin-dir={TERRAFORM / 'plugins'}"], folder / name)
    jobs = (partial(bench.run, [terraform, "plan", "-input=false", "-no-color"], folder / name) for name in roots)
    base, ours, peer = bench.in_turn(*jobs, repeats=min(bench.repeats, 3))
    _require(all(f'"{value_of(name)}"' in run.stdout for name in names for run in (ours, peer)), "the plans' values")
    yield "terraform plan, one data source", base
    yield f"  and {size.parameters} values from the module", ours
    yield f"  and {size.parameters} aws_ssm_parameter data sources", peer
    added, peer_added = ours.seconds - base.seconds, peer.seconds - base.seconds
    yield Figure("time added against the data sources", added / peer_added if peer_added > 0 else math.inf, 0.2)


def locked(bench: Bench, size: Size) -> Lines:
    folder = write_estate(bench.folder / "locked", parameters=size.parameters, is_locked=True)
    bench.run(["parambridge", "lock", "--all"], folder)
    ours, floor, peer = bench.in_turn(
        partial(_external, bench, folder, size.parameters),
        partial(
            bench.run,
            [sys.executable, "-c", _IMPORTS],
            folder,
        ),
        partial(bench.run, [sys.executable, "-c", peers.CLIENT], folder),
        repeats=bench.repeats * 3,
    )
    yield f"external, {size.parameters} locked parameters", ours
    yield "importing PyYAML, pydantic and the standard library", floor
    yield peers.CLIENT, peer
    yield Figure("time against making a client", ours.seconds / peer.seconds, 0.7)
    yield Figure("those imports alone against making a client", floor.seconds / peer.seconds)
    yield Figure("calls", ours.by_service.total(), 0)


def check(bench: Bench, size: Size) -> Lines:
    """Every stack takes the same secret, and two outputs of the same stack."""
    folder, regions = bench.folder / "check", len(REGIONS)
    write_estate(
        folder, parameters=size.parameters, templates=size.templates, regions=regions, is_locked=True, shared=True
    )
    net = {"name": "net", "template": "", "parameters": {}, "outputs": {"Vpc": "vpc-1", "Zone": "a"}}
    deploy(bench.url, [{"region": region, **net} for region in REGIONS])
    bench.run(["parambridge", "lock", "--all"], folder)
    ours, unchecked = bench.in_turn(
        partial(_generate, bench, folder, regions * size.templates, flags=()),
        partial(_generate, bench, folder, regions * size.templates, flags=["--no-verify"]),
        repeats=min(bench.repeats, 3),
    )
    pinned = min(size.parameters, size.templates * REFERENCES)
    yield f"generate-params, {regions} targets of {pinned} pins, checked", ours
    yield "  with --no-verify", unchecked
    yield Figure("time against no check", ours.seconds / unchecked.seconds)
    yield Figure("Parameter Store calls a target", ours.calls / regions, -(-pinned // 10))
    yield Figure("calls a target for a secret", ours.by_service["secretsmanager"] / regions, 1)
    yield Figure("calls a target for a stack", ours.by_service["cloudformation"] / regions, 1)
    yield Figure("calls for the account", ours.by_service["sts"], 1)
    yield Figure("calls with --no-verify", unchecked.by_service.total(), 0)
    for what, query in (("plain text", {"keys": "P*"}), ("--frozen", {"keys": "P*,Login,Vpc", "frozen": "true"})):
        stdin = json.dumps({"env": "e0", "region": REGIONS[0], **query})
        run = bench.run(["env", "PYTHONPROFILEIMPORTTIME=1", "parambridge", "external"], folder, stdin)
        _require(_has_values(run.stdout, size.parameters) and "bridge.lock" in run.stderr, "the query's values")
        yield Figure(f"calls of external, {what}", run.by_service.total(), 0)
        yield Figure(f"AWS modules loaded by external, {what}", len(re.findall(r"\| +boto", run.stderr)), 0)


def lock(bench: Bench, size: Size) -> Lines:
    ours = _lock_estate(bench, size)
    yield f"lock --all, {size.targets} targets of {size.templates} templates", ours
    yield Figure("Parameter Store calls a target", ours.calls / size.targets, size.batches)
    if (floor := (size.envs * size.batches - BURST) / RATE) > 0:
        yield Figure(f"time against the {floor:.0f} s that one region's quota needs", ours.seconds / floor, 1.15)


def generate(bench: Bench, size: Size) -> Lines:
    if not (folder := bench.folder / "estate").exists():
        _lock_estate(bench, size)
    ours, again, peer = bench.in_turn(
        partial(_generate, bench, folder, size.targets * size.templates),
        partial(bench.run, ["generate-params", "--all", "--frozen"], folder),
        partial(bench.run, [sys.executable, "-c", peers.PARSE, size.targets], folder),
        repeats=min(bench.repeats, 3),
    )
    yield f"generate-params --all --frozen, {size.targets} targets", ours
    yield "  again, with nothing to change", again
    yield "PyYAML's C loader, each template for each target", peer
    yield Figure("time against parsing", ours.seconds / peer.seconds, 0.15)
    yield Figure("megabytes", max(ours.megabytes, again.megabytes), 300)
    yield Figure("calls", ours.by_service.total(), 0)


def scale(bench: Bench, size: Size) -> Lines:
    """From locks: a live run's time is the quota's."""

    def prepared(parameters: int, templates: int, regions: int) -> Path:
        folder = bench.folder / f"scale-{parameters}-{templates}"
        write_estate(folder, parameters=parameters, templates=templates, regions=regions)
        bench.run(["parambridge", "lock", "--all"], folder)
        return folder

    def compared(what: str, counts: tuple[int, int], jobs: list[Callable[[], Measured]]) -> Lines:
        small, large = bench.in_turn(*jobs, repeats=min(bench.repeats, 3))
        yield from ((what.format(count), run) for count, run in zip(counts, (small, large), strict=True))
        yield Figure("time at ten times the size", large.seconds / small.seconds, 12)
        yield Figure("memory at ten times the size", large.megabytes / small.megabytes, 12)
        yield Figure("megabytes at ten times the size", large.megabytes, 300)

    counts = (size.parameters, size.parameters * 10)
    jobs = [partial(_external, bench, prepared(count, 0, 1), count, frozen="true") for count in counts]
    yield from compared("external, {} locked parameters", counts, jobs)
    counts = (size.templates, size.templates * 10)
    jobs = [partial(_generate, bench, prepared(size.parameters, count, 3), count * 3) for count in counts]
    yield from compared("generate-params, 3 targets of {} templates", counts, jobs)


ROWS = {row.__name__: row for row in (live, crowd, plan, locked, check, lock, generate, scale)}


def _names(count: int) -> list[str]:
    return [parameter_name("e0", number) for number in range(count)]


def _external(bench: Bench, folder: Path, count: int, **query: str) -> Measured:
    run = bench.run(["parambridge", "external"], folder, json.dumps({"env": "e0", **query}))
    _require(_has_values(run.stdout, count), "the query's values")
    return run


def _has_values(stdout: str, count: int) -> bool:
    result = json.loads(stdout or "{}")
    return [result.get(f"P{n}") for n in range(count)] == list(map(value_of, _names(count)))


def _lock_estate(bench: Bench, size: Size) -> Measured:
    folder = bench.folder / "estate"
    shutil.rmtree(folder, ignore_errors=True)
    write_estate(folder, parameters=size.parameters, templates=size.templates, envs=size.envs, regions=len(REGIONS))
    run = bench.run(["parambridge", "lock", "--all"], folder)
    entries = [len(json.loads(path.read_bytes())["entries"]) for path in (folder / "locks").iterdir()]
    _require(entries == [size.parameters] * size.targets, "the locks")
    return run


def _generate(bench: Bench, folder: Path, copies: int, flags: Sequence[str] = ("--frozen",)) -> Measured:
    shutil.rmtree(folder / "build", ignore_errors=True)
    run = bench.run(["generate-params", "--all", *flags], folder)
    pins = [path.read_bytes().count(b":3}}") for path in folder.glob("build/*/*/*/template.yaml")]
    _require(pins == [REFERENCES] * copies, "the pinned copies")
    return run


def _require(is_right: bool, what: str) -> None:
    if not is_right:
        raise SystemExit(f"{what} are wrong")
