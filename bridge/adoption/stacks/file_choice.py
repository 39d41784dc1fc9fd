"""Choose which of a stack's files count in a target. Files for the same place are alternatives, never layers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from bridge.adoption.stacks.found_stack import StackConfig
from bridge.adoption.yaml_text import first_few
from bridge.manifest import Target
from bridge.model.naming_conventions import as_word, is_shared, other_words
from bridge.model.problems import Position, Problem

_APART = "if it is deployed too, name its environment with --env, or give it a stack of its own"


@dataclass(frozen=True, kw_only=True, slots=True)
class ChosenFiles:
    """The files that give a stack its values in one target."""

    configs: Sequence[StackConfig]  # in the order that they apply
    undecided: Mapping[str, Problem]  # parameters whose value depends on which file is meant
    notes: Sequence[Problem]  # what was assumed


class FileChoice:
    """One stack's files, sorted into those that are used and those that are not taken."""

    def __init__(self, configs: Sequence[StackConfig], top: Path, *, others_name_envs: bool) -> None:
        """`others_name_envs` tells whether any stack of the repository has a file for an environment."""
        self._top = top
        self._words = {config: self._other_words(config) for config in configs}
        # What all of a stack's paths say, such as the project's name, tells none of them apart.
        folders = [config.path.relative_to(top).with_name("_") for config in configs]
        has_several = len({config.path for config in configs}) > 1
        said = list(self._words.values()) if has_several else list(map(other_words, folders))
        self._common = frozenset.intersection(*said) if said else frozenset()
        has_envs = any(config.env for config in configs)
        unplaced = [
            config
            for config in configs
            if not (config.env or self._is_shared(config))
            and (has_envs or (others_name_envs and not config.describes_deploy and self._distinct_words(config)))
        ]
        self._may_be_shared = [
            config
            for config in unplaced
            if not (config.describes_deploy or (has_envs and self._distinct_words(config)))
        ]
        self.not_taken = {config: self._unplaced(config) for config in unplaced}
        placed = [config for config in configs if config not in unplaced]
        for config in placed:
            if better := next((rival for rival in placed if self._is_preferred(rival, config)), None):
                message = f"{self._shown(config)} was not taken, since {self._shown(better)} is for the same place"
                self.not_taken[config] = Problem(message=message, at=Position(config.path), fix=_APART)
        self.used = [config for config in placed if config not in self.not_taken]

    def of_env(self, env: str) -> list[StackConfig]:
        """The files that count in an environment. A samconfig or a Git sync file takes nothing from a shared file."""
        configs = [config for config in self.used if config.env in (env, None)]
        return [config for config in configs if config.describes_deploy] if self._stands_alone(configs) else configs

    def layers(self, target: Target) -> ChosenFiles:
        found = [config for config in self.of_env(target.env) if config.region in (None, target.region)]
        undecided = {} if self._stands_alone(found) else dict(self._maybe_set(target))
        configs: list[StackConfig] = []
        found.sort(key=lambda config: (self._rank(config), bool(config.region)))
        for _, group in groupby(found, self._rank):
            first, *others = alike = list(group)
            is_layered = len(others) == 1 and first.region != others[0].region
            taken = alike if is_layered and self._words[first] == self._words[others[0]] else [first]
            configs += taken
            undecided = {
                name: why for name, why in undecided.items() if all(name not in layer.settings for layer in taken)
            }
            undecided |= self._differences(alike) if taken != alike else {}
        notes = [] if undecided else list(self._notes(configs, target))
        return ChosenFiles(configs=configs, undecided=undecided, notes=notes)

    def _shown(self, config: StackConfig) -> str:
        return config.path.relative_to(self._top).as_posix()

    def _own_name(self, config: StackConfig) -> str:
        return config.template.path.relative_to(self._top).as_posix()

    def _other_words(self, config: StackConfig) -> frozenset[str]:
        return other_words(config.path.relative_to(self._top), f"{self._own_name(config)} {config.env or ''}")

    def _distinct_words(self, config: StackConfig) -> list[str]:
        return sorted(self._words[config] - self._common)

    def _is_shared(self, config: StackConfig) -> bool:
        own = " ".join([self._own_name(config), *self._common])
        is_named_so = is_shared(config.path, self._own_name(config)) or is_shared(config.path, own)
        return is_named_so and not (config.env or config.describes_deploy)

    def _rank(self, config: StackConfig) -> tuple[bool, bool, bool]:
        return not config.describes_deploy, bool(config.env), not self._is_shared(config)

    def _stands_alone(self, configs: Sequence[StackConfig]) -> bool:
        """Whether a deploy's own file gives all values. One that sets none may get them from a file, by a script."""
        with_file = {config.env for config in configs if not (config.describes_deploy or self._is_shared(config))}
        return any(config.settings or config.env not in with_file for config in configs if config.describes_deploy)

    def _is_preferred(self, one: StackConfig, other: StackConfig) -> bool:
        """Of two files for one place, the one whose path says less is plainly that place's own."""
        if other.describes_deploy or one.env != other.env:
            return False
        if one.describes_deploy:
            return bool(one.settings)
        is_rival = one.shares_a_region(other) and self._rank(one) == self._rank(other)
        return is_rival and self._words[one] < self._words[other]

    def _unplaced(self, config: StackConfig) -> Problem:
        message = f"{self._shown(config)} names no environment, so its values were not taken"
        fix = "put its environment in its name"
        fix += ", or name that with --env" * bool(self._distinct_words(config))
        fix += "; if it is for all, put `common` there" * (not config.describes_deploy)
        return Problem(message=message, at=Position(config.path), fix=fix)

    def _maybe_set(self, target: Target) -> Iterator[tuple[str, Problem]]:
        for config in (config for config in self._may_be_shared if config.region in (None, target.region)):
            for name, setting in config.settings.items():
                parameter = config.template.parameters.get(name)
                if parameter and not setting.keeps_previous and setting.text != parameter.default:
                    yield name, self.not_taken[config]

    def _differences(self, rivals: Sequence[StackConfig]) -> dict[str, Problem]:
        files = first_few([self._shown(rival) for rival in rivals])
        message = f"{files} are each for {rivals[0].env or 'any environment'}, and differ"
        fix = "name each one's environment with --env, or give each a stack of its own"
        problem = Problem(message=message, at=Position(rivals[0].path), fix=fix)
        found = {}
        for name in rivals[0].template.parameters:
            settings = [rival.settings.get(name) for rival in rivals]
            if len({given and (given.text, given.fault, given.keeps_previous) for given in settings}) > 1:
                found[name] = problem
        return found

    def _notes(self, configs: Sequence[StackConfig], target: Target) -> Iterator[Problem]:
        def note(config: StackConfig, text: str, fix: str) -> Problem:
            return Problem(message=f"{self._shown(config)} {text}", at=Position(config.path), fix=fix)

        whole = next((config for config in configs if config.describes_deploy), None)
        own = [config for config in configs if config.env and not config.describes_deploy]
        for config in self.used:
            if whole and not config.env and config not in self.of_env(target.env):
                text = f"is not applied in {target.env}, whose own file describes the whole deploy"
                yield note(config, text, "if a script passes it too, put it first in `parameter_file`")
        if whole and not configs[-1].describes_deploy:
            text = f"is taken to be passed to the deploy that {self._shown(whole)} describes"
            yield note(configs[-1], text, "if it is not, remove it from `parameter_file`")
        if len(own) > 1:
            text = f"names no region, and is taken to lie under {self._shown(own[1])}"
            yield note(own[0], text, "if it is deployed alone, add its region, and take it out of the other's")
        for config in own:
            names_env = as_word(target.env.lower()).search(self._shown(config).lower())
            if names_env and (words := self._distinct_words(config)):
                text = f"is taken for {target.env}, though its path also says {first_few(words)}"
                yield note(config, text, "if it is another environment's, name that with --env")
