"""CloudFormation's dynamic references."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True, slots=True)
class SsmReference:
    name: str
    version: str | None = None
    secure: bool = False

    def __str__(self) -> str:
        tail = f":{self.version}" if self.version else ""
        return f"{{{{resolve:{'ssm-secure' if self.secure else 'ssm'}:{self.name}{tail}}}}}"


@dataclass(frozen=True, kw_only=True, slots=True)
class SecretReference:
    secret_id: str
    key: str | None = None
    stage: str | None = None
    version_id: str | None = None

    def __str__(self) -> str:
        tail = f"SecretString:{self.key or ''}:{self.stage or ''}:{self.version_id or ''}".rstrip(":")
        return f"{{{{resolve:secretsmanager:{self.secret_id}:{tail}}}}}"
