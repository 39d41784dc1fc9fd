"""Environments whose only sign is that their folder or file stands beside those of the usual ones."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from bridge.adoption.targets import ENV_NAME, OFTEN_NOT_ENVIRONMENTS, USUAL_ENVS, as_word, is_shared

BUILD = "build"
_HOLD_ENVIRONMENTS = ("env", "envs", "environments", "live", "stages", "workspaces")
_NEVER = ("modules", "module", "template", "templates", "example", "examples", "skeleton")
_CONFIGURATION = (".tf", ".tofu", ".hcl", ".tfvars", ".json", ".yaml", ".yml", ".toml")


def sibling_envs(paths: Iterable[Path]) -> set[str]:
    """Paths are relative to the repository."""
    files = {path for path in paths if path.suffix in _CONFIGURATION}
    alike: defaultdict[tuple[tuple[str, ...], tuple[str, ...]], set[str]] = defaultdict(set)
    for parts in (path.parts for path in files):
        for index in range(1, len(parts) - 1):
            if parts[index - 1] in _HOLD_ENVIRONMENTS:
                alike[parts[:index], parts[index + 1 :]].add(parts[index])
    groups = (names for names in alike.values() if 2 * len(names.intersection(USUAL_ENVS)) >= len(names))
    found = {name for names in groups for name in names if ENV_NAME.fullmatch(name)}
    found = {name for name in found if name not in _NEVER and not is_shared(Path(name))}
    # `build` names many things, so it counts only where a usual name takes its place in another file's path.
    word = as_word(BUILD)
    with_build = (path.as_posix() for path in files if word.search(path.as_posix()))
    if any(
        Path(word.sub(env, text)) in files
        for text in with_build
        for env in USUAL_ENVS
        if env not in OFTEN_NOT_ENVIRONMENTS
    ):
        found.add(BUILD)
    return found
