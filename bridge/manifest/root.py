"""One of the manifest's Terraform roots as one target sees it, with where its state is and how that is reached."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bridge.manifest.model import Binding, Declared, Expand, ExpandEach, Manifest, bindings_of
from bridge.manifest.names import REGION
from bridge.manifest.sections import RootSection
from bridge.manifest.specs import state_location
from bridge.model.address import fold
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position, error, shown

DEFAULT_WORKSPACE = "default"
LOCAL_WORKSPACES = "terraform.tfstate.d"
# Terraform takes a name that a URL's path can hold as it is. One of dots alone would be another folder.
_WORKSPACE = re.compile(r"(?!\.+$)[A-Za-z0-9._~$&+=:@-]+")


@dataclass(frozen=True, kw_only=True, slots=True)
class StateFile:
    """A state file is read as it is stored. Its credentials are used for nothing else."""

    location: str  # s3://bucket/key, or a path from the manifest's folder
    region: str | None = None
    profile: str | None = None
    role_arn: str | None = None

    @property
    def title(self) -> str:
        return f"the state {self.location}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Cli:
    """This is the program that runs a root. As a state, it stands for the one that `state pull` gives."""

    program: str
    folder: Path
    workspace: str | None
    at: Position | None = field(default=None, compare=False)

    @property
    def title(self) -> str:
        return f"the state of {shown(self.folder)} ({self.program}, workspace {self.workspace or DEFAULT_WORKSPACE})"

    def command(self, words: str) -> str:
        """Return what a user types to run `words` here. It leaves their selected workspace as it is."""
        name = self.workspace or (DEFAULT_WORKSPACE if self._has_another_selected() else None)
        workspace = f"TF_WORKSPACE={shlex.quote(name)} " if name else ""
        folder = shlex.quote(shown(self.folder))
        place = f"run --working-dir {folder} --" if self.program == "terragrunt" else f"-chdir={folder}"
        return f"{workspace}{self.program} {place} {words}"

    def _has_another_selected(self) -> bool:
        selected = os.environ.get("TF_WORKSPACE", "").encode()
        with suppress(OSError):
            selected = (
                selected or (self.folder / os.environ.get("TF_DATA_DIR", ".terraform") / "environment").read_bytes()
            )
        return selected.strip() not in (b"", DEFAULT_WORKSPACE.encode())


def cli_of(root: Declared[RootSection], folder: Path, expand: Callable[[str], str]) -> Cli:
    workspace = root.spec.workspace and expand(root.spec.workspace)
    if workspace is not None and not _WORKSPACE.fullmatch(workspace.replace(HOLE, "0")):  # a HOLE is an account's id
        message = f"workspace of root {root.name} must be a workspace's name, not {workspace!r}"
        raise error(message, at=root.at_field("workspace"), fix="write it as `terraform workspace list` does")
    return Cli(program=root.spec.cli or "terraform", folder=folder, workspace=workspace, at=root.at_field("cli"))


def state_of(root: Declared[RootSection], cli: Cli, expand: Callable[[str], str]) -> StateFile | Cli | None:
    if (written := root.spec.state) is None:
        return cli if root.spec.cli else None
    location = expand(written.path)
    region, profile, role = (expand(text or "") or None for text in (written.region, written.profile, written.role_arn))
    if region and not REGION.fullmatch(region):
        message = f"state.region of root {root.name} must be a region such as us-east-1, not {region!r}"
        raise error(message, at=root.at_field("state", "region"), fix="correct it")
    if cli.workspace not in (None, DEFAULT_WORKSPACE):
        if location.startswith("s3://"):
            bucket, _, key = location.removeprefix("s3://").partition("/")
            key = posixpath.normpath(f"{expand(written.workspace_key_prefix)}/{cli.workspace}/{key}".lstrip("/"))
            location = f"s3://{bucket}/{key}"
        elif "://" not in location:
            # The local backend's `path` moves only the default workspace.
            location = posixpath.join(expand(root.spec.dir), LOCAL_WORKSPACES, f"{cli.workspace}/terraform.tfstate")
    return StateFile(location=state_location(location), region=region, profile=profile, role_arn=role)


@dataclass(frozen=True, kw_only=True, slots=True)
class Root:
    key: str
    folder: Path
    snapshot: Path | None
    cli: Cli
    state: StateFile | Cli | None
    keys: tuple[str, ...] | None
    variables: Mapping[str, Binding]
    at: Position


def root_of(
    declared: Declared[RootSection],
    manifest: Manifest,
    folded_keys: Container[str],
    expand: Expand,
    expand_each: ExpandEach,
) -> Root:
    """Fill in a root's variables for one target. `folded_keys` are the target's."""
    spec, at = declared.spec, declared.at
    keys = [expand(pattern, at) for pattern in spec.keys or ()]
    keys += (key for key in spec.optional_keys if fold(key) in folded_keys)
    folder = manifest.folder / expand(spec.dir, at)
    cli = cli_of(declared, folder, lambda text: expand(text, at))
    return Root(
        key=declared.name,
        folder=folder,
        snapshot=Path(os.path.normpath(manifest.folder / expand(spec.snapshot, at))) if spec.snapshot else None,
        cli=cli,
        state=state_of(declared, cli, lambda text: expand(text, at)),
        keys=tuple(keys) if spec.keys is not None or spec.optional_keys else None,
        variables=bindings_of(declared, "variables", spec.variables, expand, expand_each),
        at=at,
    )
