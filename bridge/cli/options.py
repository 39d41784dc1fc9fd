"""Options that several commands share, and the session that they describe."""

import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bridge.cli.arguments import key_after_set, words_of_this_run
from bridge.cli.printing import say, target_progress
from bridge.model.address import SSM_PATH
from bridge.model.problems import BridgeError, error

if TYPE_CHECKING:
    from bridge.manifest import Manifest, Target
    from bridge.manifest.model import Declared
    from bridge.manifest.specs import Spec
    from bridge.run.session import Session

Command = Callable[..., Any]
_SET_NAME = re.compile(r"[\w.:-]+")


def _names_option(flag: str, section: str, metavar: str, help: str) -> Callable[[Command], Command]:
    """An option that repeats, and that the shell completes from a section of the manifest."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
        try:
            manifest = read_manifest(context.params.get("manifest"))
        except BridgeError:
            return []
        names = [*manifest.names.exact, *manifest.locked_previews()] if flag == "env" else getattr(manifest, section)
        return [name for name in names if name.startswith(typed)]

    return click.option(f"--{flag}", f"{flag}s", multiple=True, metavar=metavar, shell_complete=complete, help=help)


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for name, equals, value in (text.partition("=") for text in given):
        if not (equals and _SET_NAME.fullmatch(name)):  # what is not a name may be a value, and is not printed
            raise click.BadParameter("write it as NAME=VALUE (where a printed fix has only NAME, add the value)")
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} is given two values")
    return pairs


def _rate(_: click.Context, __: click.Parameter, given: float | None) -> float | None:
    if given is not None and math.isnan(given):  # which passes any range
        raise click.BadParameter("it is not a number")
    return given


manifest_option = click.option(
    "--manifest",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The manifest to read. Default: $PARAMBRIDGE_MANIFEST, or params.yaml in this folder or above it.",
)
env_option = _names_option(
    "env", "environments", "ENV", "An environment of the manifest, such as prod. Repeat it for more."
)
region_option = click.option(
    "--region",
    "regions",
    multiple=True,
    metavar="REGION",
    help="Work only in this region. Repeat it for more. Default: all of the environment's regions.",
)
stack_option = _names_option(
    "stack", "stacks", "KEY", "Only this stack, as it is named under `stacks`. Repeat it for more."
)
root_option = _names_option(
    "root", "roots", "KEY", "Only this Terraform root, as it is named under `terraform`. Repeat it for more."
)
frozen_option = click.option(
    "--frozen",
    is_flag=True,
    help="Take every value from the lock, even a published one, and even if the environment is not `locked`. Also "
    "PARAMBRIDGE_FROZEN=1.",
)
no_verify_option = click.option(
    "--no-verify",
    is_flag=True,
    help="Do not check the lock's secrets, pins and outputs against AWS. Published values are still read. Also "
    "PARAMBRIDGE_NO_VERIFY=1.",
)
set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_pairs,
    help="Give a template parameter this value. Repeat it for more.",
)
out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder to write to. Default: build, beside the manifest.",
)
report_option = click.option(
    "--format",
    "report",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    help="The format of the report. Default: text.",
)
_TARGET_OPTIONS = (
    env_option,
    region_option,
    click.option("--all", "is_all", is_flag=True, help="Work in every environment, except previews such as `pr-*`."),
    manifest_option,
    click.option("--profile", metavar="NAME", help="Use this AWS profile in place of the environment's `profile`."),
    click.option(
        "--no-profile",
        is_flag=True,
        help="Ignore the environment's `profile`, and use the shell's credentials, as in CI. Also "
        "PARAMBRIDGE_NO_PROFILE=1.",
    ),
    click.option(
        "--max-rate",
        type=click.FloatRange(0.1, 100_000),
        callback=_rate,
        metavar="N",
        help="Make at most N Parameter Store calls a second in each account and region. Default: the manifest's "
        "`max_rate`, or 20.",
    ),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1, 256),
        envvar="PARAMBRIDGE_JOBS",
        metavar="N",
        help="Share the work of generate-params, lock, update or status among N processes. Default: "
        "$PARAMBRIDGE_JOBS, or one for each core (at most 8) in a large run.",
    ),
    click.option("-v", "--verbose", is_flag=True, help="Show the AWS calls that were made, and where the time went."),
)


@dataclass(frozen=True, kw_only=True, slots=True)
class TargetOptions:
    """The options that choose targets and credentials."""

    envs: tuple[str, ...]
    regions: tuple[str, ...]
    is_all: bool
    manifest: Path | None
    profile: str | None
    no_profile: bool
    max_rate: float | None
    jobs: int | None
    verbose: bool
    overrides: Mapping[str, str]

    @contextmanager
    def open(self, *, frozen: bool = False, no_verify: bool = False) -> Iterator[tuple["Session", list["Target"]]]:
        from bridge.run.session import Session
        from bridge.run.settings import RunSettings, is_frozen_by_environment, is_switched_on, named_manifest

        if self.is_all and self.envs:
            raise click.UsageError("--all and --env exclude each other")
        if self.profile and self.no_profile:
            raise click.UsageError("--profile and --no-profile exclude each other")
        start = time.perf_counter()
        manifest = read_manifest(self.manifest)
        _check_keys(manifest, has_env=bool(self.envs))
        if not (self.is_all or self.envs):
            raise error("no environment was given: name one with --env, or use --all", fix=manifest.names.suggest(""))
        if self.is_all and not manifest.names.exact:
            message = "--all leaves previews out, and every environment in the manifest is a preview (a name with *)"
            raise error(message, fix=f"with --env, {manifest.names.suggest('')}")
        no_profile = self.no_profile or is_switched_on("PARAMBRIDGE_NO_PROFILE")
        targets = manifest.targets(self.envs, self.regions)
        settings = RunSettings(
            manifest=named_manifest(self.manifest),
            profile=self.profile or ("" if no_profile else None),
            overrides=self.overrides,
            frozen=frozen or is_frozen_by_environment(),
            no_verify=no_verify or is_switched_on("PARAMBRIDGE_NO_VERIFY"),
            max_rate=self.max_rate,
            jobs=self.jobs,
            has_several_targets=len(targets) > 1,
        )
        session = Session(manifest, settings)
        session.seconds["reading the manifest"] = time.perf_counter() - start
        try:
            with target_progress(session):
                yield session, targets
        finally:
            if self.verbose:
                _print_costs(session, time.perf_counter() - start)


def target_options(command: Command) -> Command:
    """Add the options of `TargetOptions` to a command, which gets them as `where`."""

    @wraps(command)
    def gathered(**options: Any) -> Any:
        shared = {name: options.pop(name) for name in TargetOptions.__dataclass_fields__ if name != "overrides"}
        where = TargetOptions(**shared, overrides=options.get("overrides", {}))  # the command keeps its --set too
        return command(where=where, **options)

    decorated: Command = gathered
    for option in reversed(_TARGET_OPTIONS):
        decorated = option(decorated)
    return decorated


def read_manifest(given: Path | None) -> "Manifest":
    from bridge.manifest import find, load

    return load(find(given))


def _check_keys(manifest: "Manifest", *, has_env: bool) -> None:
    """Refuse a KEY that looks like the rest of a --set, or like an environment with no --env."""
    from bridge.manifest.names import matches, may_match_child

    def is_named(key: "Declared[Spec]", word: str) -> bool:
        return matches(key.name, word) or (key.spec.kind == SSM_PATH and may_match_child(key.name, word))

    for word in words_of_this_run():
        if any(is_named(key, word.text) for keys in manifest.keys.values() for key in keys.values()):
            continue
        if word.follows_set:
            raise key_after_set()
        if not has_env and word.text in manifest.names.exact:
            raise error(f"{word.text} is an environment, not a key", fix=f"write `--env {word.text}`")


def _print_costs(session: "Session", elapsed: float) -> None:
    calls = session.aws.calls
    say(f"AWS calls: {sum(calls.values())}", err=True)
    for action, count in sorted(calls.items()):
        say(f"  {count:6}  {action}", err=True)
    say(f"time: {elapsed:.2f} s (below, work done side by side is added up)", err=True)
    for activity, seconds in {**session.seconds, **session.aws.seconds}.items():
        say(f"  {seconds:6.2f}  {activity}", err=True)
