"""Tell environments and regions from the names of files, folders and variables."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from bridge.model.address import fold

ENV_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}")
USUAL_ENVS = (
    *("sandbox", "dev", "develop", "development", "test", "testing", "qa", "integration", "uat", "demo"),
    *("stg", "stage", "staging", "nonprod", "non-prod", "non_prod"),
    *("preprod", "pre-prod", "pre_prod", "preproduction", "pre-production", "pre_production"),
    *("prd", "prod", "production"),
)
_SYNONYMS = (
    {"dev", "develop", "development"},
    {"test", "testing"},
    {"stg", "stage", "staging"},
    {"nonprod", "non-prod", "non_prod"},
    {"preprod", "pre-prod", "pre_prod", "preproduction", "pre-production", "pre_production"},
    {"prd", "prod", "production"},
)
OFTEN_NOT_ENVIRONMENTS = ("test", "testing", "integration", "demo", "sandbox")  # as folders of code
_SHARED_WORDS = {"common", "shared", "global", "globals", "default", "defaults", "base"}
# These say what kind of file it is, and not what it is for.
_NEUTRAL_WORDS = {
    *("param", "params", "parameter", "parameters", "var", "vars", "variables", "values", "inputs", "overrides"),
    *("config", "configs", "configuration", "settings", "env", "envs", "environment", "environments", "all"),
    *("region", "regions", "stack", "cfn", "cf", "cloudformation", "sam", "terraform", "tf", "tfvars", "auto"),
}
_NOT_PRODUCTION = re.compile(r"(?<![a-z0-9])(?:non|not|no|pre)[-_. ]*(?:prd|production|prod|live)(?![a-z0-9])")
_PRODUCTION = re.compile(r"(?<![a-z])(?<!pre[-_])(?<!non[-_])(?<!not[-_])(prd|prod|production|live)(?![a-z])")
_VARIABLE_NAMES = ("environment", "env", "environmentname", "envname", "envtype", "stage", "stagename")
_REGION_IN_TEXT = re.compile(
    r"(?<![a-z0-9])(?:af|ap|ca|cn|eu|il|me|mx|sa|us)(?:-gov)?-(?:central|(?:north|south)?(?:east|west)?)-[0-9](?![0-9])"
)
BUILD = "build"
_HOLD_ENVIRONMENTS = ("env", "envs", "environments", "live", "stages", "workspaces")
_NEVER_ENVIRONMENTS = ("modules", "module", "template", "templates", "example", "examples", "skeleton")
_CONFIG_SUFFIXES = (".tf", ".tofu", ".hcl", ".tfvars", ".json", ".yaml", ".yml", ".toml")


def as_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])")


def environment_variable(names: Iterable[str]) -> str | None:
    """Which of some variables or parameters holds the environment's name."""
    by_folded = {fold(name): name for name in names}
    if exact := next((by_folded[name] for name in _VARIABLE_NAMES if name in by_folded), None):
        return exact
    prefixed = [name for name in by_folded.values() if name.endswith(("_environment", "_env"))]
    return prefixed[0] if len(prefixed) == 1 else None


def is_other_env(default: str | None, env: str, envs: Collection[str]) -> bool:
    """Whether the default of a variable such as `stage` names another environment than `env`."""
    is_respelling = default != env and any({default, env} <= names for names in _SYNONYMS)
    return (default in USUAL_ENVS or default in envs) and not is_respelling


def looks_like_production(env: str) -> bool:
    """
    >>> list(filter(looks_like_production, ["prod", "shop-production", "Prd2", "pre-prod", "nonprod", "products"]))
    ['prod', 'shop-production', 'Prd2']
    """
    return bool(_PRODUCTION.search(env.lower()))


def region_in(path: Path) -> str | None:
    found = set(_REGION_IN_TEXT.findall(path.as_posix()))
    return found.pop() if len(found) == 1 else None


def other_words(path: Path, known: str = "") -> frozenset[str]:
    """What a file's path says besides a region, the words of `known`, and that it holds values.

    >>> sorted(other_words(Path("params/old/app-prod-dr.us-west-2.json"), "app.yaml prod"))
    ['dr', 'old']
    """
    text = _REGION_IN_TEXT.sub(" ", path.with_suffix("").as_posix().lower())
    return frozenset(re.findall(r"[^\W_]+", text)).difference(_NEUTRAL_WORDS, re.findall(r"[^\W_]+", known.lower()))


def is_shared(path: Path, own: str = "") -> bool:
    """Whether a file of values is named as one for every environment. `own` names its template or its root.

    >>> [is_shared(Path(name), "app") for name in ("common.auto.tfvars", "app-base.json", "shared-services.tfvars")]
    [True, True, False]
    """
    words = other_words(Path(path.name), own)
    return bool(words) and words <= _SHARED_WORDS


class EnvNames:
    """The words that count as an environment's name. Paths are relative to the repository."""

    def __init__(self, given: Iterable[str], declared: Iterable[str | None], siblings: Iterable[str] = ()) -> None:
        """`declared` are the values that files give to variables such as `environment`."""
        self.given = tuple(given)
        self._sure = {*self.given, *siblings}
        valid = sorted({name for name in (*declared, *self._sure) if name and ENV_NAME.fullmatch(name)})
        self._spellings = {name.lower(): name for name in reversed([*self.given, *USUAL_ENVS, *valid])}

    def spelling(self, name: str | None) -> str | None:
        """The environment that a word names, if any. A name such as not-prod is one of its own, however spelled."""
        if _NOT_PRODUCTION.fullmatch(lower := (name or "").lower()):
            lower = re.sub(r"[. ]+", "-", lower)
            return self._spellings.get(lower, lower)
        return self._spellings.get(lower)

    def of_file(self, path: Path, declared: str | None, *, without: str = "") -> str | None:
        """The environment that a file is for: by its path, or else the one that it declares.

        The path comes first, so that prod.json and prod.tfvars match even if one declares "production".
        """
        for part in reversed(path.parts):
            text = as_word(without.lower()).sub(" ", part.lower()) if without else part.lower()
            found = [word for word in self._spellings if word in text and as_word(word).search(text)]
            found += (word for word in _NOT_PRODUCTION.findall(text) if word not in found)
            longest = [word for word in found if not any(word != other and word in other for other in found)]
            if len(longest) == 1 and (part == path.name or self.of_folder(Path(part)) or text == longest[0]):
                return self.spelling(longest[0])
        return self.spelling(declared)

    def of_folder(self, folder: Path, *, also: str | None = None) -> str | None:
        """The environment of a folder such as envs/prod. `also` is known to be one, even if it is named `test`."""
        for part in reversed(folder.parts):
            if (name := self.spelling(part)) and (name in (*self._sure, also) or name not in OFTEN_NOT_ENVIRONMENTS):
                return name
        return None

    def in_order(self, names: Iterable[str], prefix: str = "") -> list[str]:
        order = {name: number for number, name in enumerate(dict.fromkeys([*self.given, *USUAL_ENVS]))}
        return sorted(set(names), key=lambda name: (order.get(name.removeprefix(prefix), len(order)), name))


USUAL_NAMES = EnvNames((), ())  # knows only the words that any repository may use


def sibling_envs(paths: Iterable[Path]) -> set[str]:
    """The environments whose only sign is that their folder or file stands beside those of the usual ones.

    Paths are relative to the repository.
    """
    files = {path for path in paths if path.suffix in _CONFIG_SUFFIXES}
    alike: defaultdict[tuple[tuple[str, ...], tuple[str, ...]], set[str]] = defaultdict(set)
    for parts in (path.parts for path in files):
        for index in range(1, len(parts) - 1):
            if parts[index - 1] in _HOLD_ENVIRONMENTS:
                alike[parts[:index], parts[index + 1 :]].add(parts[index])
    groups = (names for names in alike.values() if 2 * len(names.intersection(USUAL_ENVS)) >= len(names))
    found = {name for names in groups for name in names if ENV_NAME.fullmatch(name)}
    found = {name for name in found if name not in _NEVER_ENVIRONMENTS and not is_shared(Path(name))}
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
