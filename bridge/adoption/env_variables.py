"""One text for a field whose value differs by environment."""

from collections.abc import Mapping
from itertools import count

from bridge.adoption.targets import Targets, with_env
from bridge.adoption.yaml_text import variable_text


class EnvVariables:
    """The `vars` that the manifest's environments need."""

    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._texts: dict[str, Mapping[str, str]] = {}  # by name and environment

    def spelling(self, stem: str, texts: Mapping[str, str]) -> str:
        """A text that is right in each environment: plain, with ${env}, or else a variable named after `stem`."""
        filled = {env: self._targets.fill(text, env) for env, text in texts.items()}
        for candidate in (*texts.values(), *(with_env(text, env) for env, text in filled.items())):
            if all(self._targets.fill(candidate, env) == text for env, text in filled.items()):
                return candidate
        names = (f"{stem}{number}" for number in count(1))
        return variable_text(next(name for name in names if self._texts.setdefault(name, filled) == filled))

    def of(self, env: str) -> dict[str, str]:
        return {name: texts[env] for name, texts in self._texts.items() if env in texts}
