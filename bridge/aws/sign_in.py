"""Sign in through botocore as the AWS CLI does, and say why that failed. Importing this loads botocore."""

import os
import re
import shlex
import ssl
import sys
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from botocore import exceptions
from botocore.config import Config
from botocore.credentials import create_credential_resolver
from botocore.exceptions import ProxyConnectionError, SSLError
from botocore.session import Session
from botocore.utils import JSONFileCache, parse_timestamp
from urllib3.util.ssl_match_hostname import CertificateError

from bridge.aws.errors import AwsError, is_transient, origin, raised_through

Pause = Callable[[], AbstractContextManager[object]]
_NAME_BUNDLE = "set AWS_CA_BUNDLE to a PEM file of the authorities to trust, such as your proxy's"
_WEB_IDENTITY_FIXES = {
    "AccessDenied": "check the role's ARN, and that its trust policy allows the token's subject and audience",
    "ExpiredTokenException": "get a new token",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Profile:
    """What the AWS config file says of how a profile signs in."""

    name: str
    source: str  # the last `source_profile` on the way, which is where a person signs in; or its own name
    source_settings: frozenset[str]  # their names
    has_mfa: bool

    @property
    def check_command(self) -> str:
        """A command that makes the AWS CLI sign in, and prints no credential."""
        return f"aws sts get-caller-identity --profile {shlex.quote(self.name)}"

    def login_command(self, words: str) -> str:
        return f"aws {words} --profile {shlex.quote(self.source)}"

    @property
    def renewal(self) -> str:
        """The fix for credentials that AWS says have expired."""
        if "login_session" in self.source_settings:
            return f"run `{self.login_command('login')}`"
        if "sso_role_name" in self.source_settings:
            return f"run `{self.login_command('sso login')}`"
        return "sign in again, and replace any AWS_* keys in this shell"


def read_profile(name: str, profiles: Mapping[str, Mapping[str, object]]) -> Profile:
    chain = [name]
    while (source := profiles.get(chain[-1], {}).get("source_profile")) and source not in chain:
        chain.append(str(source))
    return Profile(
        name=name,
        source=chain[-1],
        source_settings=frozenset(profiles.get(chain[-1], {})),
        has_mfa=any({"mfa_serial", "role_arn"} <= profiles.get(link, {}).keys() for link in chain),
    )


def new_session(name: str | None, region: str | None, *, seconds: float, pause: Pause) -> tuple[Session, Profile]:
    """Set botocore up for a profile. `region` is where a role is assumed, and `seconds` is the run's deadline."""
    # botocore reads these two the other way round. The AWS CLI v2 and Terraform's provider read them so.
    variables = [variable for variable in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE") if os.environ.get(variable)]
    session = Session(session_vars={"profile": (None, variables, None, None)}, profile=name)
    # botocore does not read AWS_REGION. Renewing `aws login` takes the default region, so there must be one.
    default_region = os.environ.get("AWS_REGION") or session.get_config_variable("region") or region
    session.set_config_variable("region", default_region)
    # These also hold for the clients that botocore makes to fetch credentials.
    retries: Any = {"mode": "standard", "total_max_attempts": 3}
    session.set_default_client_config(Config(retries=retries, connect_timeout=seconds / 6, read_timeout=seconds / 3))
    session.register("needs-retry", refuse_unverified)

    profiles, chosen = session.full_config["profiles"], session.get_config_variable("profile") or "default"
    profile = read_profile(chosen, {} if name is None and _shell_comes_first(profiles.get(chosen, {})) else profiles)
    providers = create_credential_resolver(session, region_name=region or default_region)
    if profile.has_mfa:  # other roles need no person, so their credentials stay off the disk
        roles: Any = providers.get_provider("assume-role")
        roles.cache, roles._prompter = CliCache(), partial(ask_for_code, profile, pause)
    session.register_component("credential_provider", providers)
    return session, profile


def sign_in(session: Session) -> None:
    if credentials := session.get_credentials():
        keys = credentials.get_frozen_credentials()
        if not "".join(filter(None, (keys.access_key, keys.secret_key, keys.token))).isprintable():
            fix = "set them again; a file with Windows line ends leaves a carriage return on each"
            raise _lasting("the AWS credentials hold a line break or another control character", fix)


def _shell_comes_first(settings: Container[str]) -> bool:
    """Whether botocore takes the shell's variables, so that a fix must not blame a profile that it never reads."""
    has_token = bool(os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE")) and "role_arn" not in settings
    return bool(os.environ.get("AWS_ACCESS_KEY_ID")) or has_token


def ask_for_code(profile: Profile, pause: Pause, prompt: str) -> str:
    """Ask for an MFA code.

    `getpass` would not do: it finds the terminal even under Terraform, and Ctrl-C would leave the echo off.
    """
    if not (os.isatty(0) and os.isatty(2)):
        message = f"profile {profile.name} needs an MFA code, and there is no terminal to ask on"
        fix = f"run `{profile.check_command}` in a terminal and try again: parambridge shares the AWS CLI's session"
        raise _lasting(message, fix)
    with pause():
        print(f"profile {profile.name}: {prompt}", end="", file=sys.stderr, flush=True)
        code = b"".join(sys.stdin.buffer.readline().split())
    if not re.fullmatch(rb"[0-9]{6}", code):
        raise _lasting(f"the MFA code for profile {profile.name} is not six digits", "try again")
    return code.decode()


class CliCache(JSONFileCache):
    """The AWS CLI's cache of MFA sessions. An entry that cannot be read or written costs a prompt, not the run."""

    def __init__(self) -> None:
        super().__init__(str(Path.home() / ".aws" / "cli" / "cache"))

    def __contains__(self, cache_key: str) -> bool:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            keys = self[cache_key]["Credentials"]
            has_keys = all(isinstance(keys[name], str) for name in ("AccessKeyId", "SecretAccessKey", "SessionToken"))
            return has_keys and parse_timestamp(f"{keys['Expiration']}").tzinfo is not None
        return False

    def __setitem__(self, cache_key: str, value: Any) -> None:
        with suppress(OSError):
            super().__setitem__(cache_key, value)


def refuse_unverified(caught_exception: BaseException | None = None, **_: object) -> None:
    """Stop at a certificate that cannot be verified, which no retry would change.

    This handles botocore's `needs-retry` event, so it also sees the calls that fetch credentials.
    """
    if not isinstance(caught_exception, SSLError | ProxyConnectionError):
        return
    url = caught_exception.kwargs.get("endpoint_url")
    whose = f"the certificate of {origin(str(url)) if url else 'the proxy'}"
    for cause in _causes(caught_exception):
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = cause.verify_message.rstrip(".")
        elif isinstance(cause, CertificateError):
            why = "it is for another host"
        elif _is_unreadable_bundle(cause):
            why = "the CA bundle is not a readable PEM file"
        else:
            continue
        raise _lasting(f"{whose} cannot be verified: {why}", _NAME_BUNDLE)


def _causes(error: BaseException) -> Iterator[BaseException]:
    if cause := error.__cause__ or error.__context__:
        yield cause
        yield from _causes(cause)


def _is_unreadable_bundle(cause: BaseException) -> bool:
    if isinstance(cause, ssl.SSLError):
        return getattr(cause, "library", None) in ("X509", "PEM")
    return isinstance(cause, FileNotFoundError | IsADirectoryError | PermissionError)


def explain_sign_in(cause: Exception, profile: Profile) -> AwsError | None:
    """Say why botocore got no credentials, or return None if the failure is not particular to a way of signing in.

    What a service or a program said is never quoted: it may hold a token.
    """
    if "botocore.credentials" not in raised_through(cause) or is_transient(cause):
        return None
    if isinstance(cause, exceptions.ClientError):
        return _refusal(cause, profile)
    if isinstance(cause, exceptions.SSOError | exceptions.TokenRetrievalError):
        message = f"the SSO session of profile {profile.source} has expired, or was never started"
        return _lasting(message, f"run `{profile.login_command('sso login')}`")
    if isinstance(cause, exceptions.LoginInsufficientPermissions):
        message = f"access denied: signin:CreateOAuth2Token, which renews the session of profile {profile.source}"
        return _lasting(message, "allow it for the user or role that ran `aws login`")
    if isinstance(cause, exceptions.LoginError):
        return _login_expired(profile)
    if isinstance(cause, exceptions.RefreshWithMFAUnsupportedError):
        return _lasting(f"the MFA session of profile {profile.name} ended during the run", "run it again")
    if _is_from_process(cause, profile):
        failed = "cannot be started" if isinstance(cause, OSError) else "gave no usable credentials"
        message = f"the credential_process of profile {profile.source} {failed}"
        return _lasting(message, f"run `{profile.check_command}` to see why")
    if _is_from_token_file(cause, profile):
        fix = "check AWS_WEB_IDENTITY_TOKEN_FILE, or the profile's web_identity_token_file"
        return _lasting("the web identity token's file cannot be read, or is empty", fix)
    return None


def _refusal(cause: exceptions.ClientError, profile: Profile) -> AwsError:
    code, detail = (str(cause.response.get("Error", {}).get(part) or "") for part in ("Code", "Message"))
    match cause.operation_name:
        case "CreateOAuth2Token":
            return _login_expired(profile)
        case "GetRoleCredentials":
            message = f"SSO does not give profile {profile.source} its role ({code})"
            return _lasting(message, "check its sso_account_id and sso_role_name, and that you are assigned that role")
        case "AssumeRoleWithWebIdentity":
            fix = _WEB_IDENTITY_FIXES.get(code, "check the token, and the account's OIDC provider and its audiences")
            return _lasting(f"AWS does not accept the web identity token ({code})", fix)
    if "MultiFactorAuthentication" in detail:
        fix = "try again with the next code, since each works once, and check the profile's mfa_serial"
        return _lasting(f"AWS does not accept the MFA code for profile {profile.name}", fix)
    if code == "AccessDenied":
        fix = "check its role_arn, and that the role trusts the credentials that assume it"
    elif code.startswith("ExpiredToken"):
        fix = profile.renewal
    else:
        fix = f"run `{profile.check_command}` to see why"
    message = f"profile {profile.name} cannot assume its role ({code})"
    return AwsError(message, fix, code=code if code == "AccessDenied" else "", is_lasting=True)


def _is_from_process(cause: Exception, profile: Profile) -> bool:
    """Whether the profile's credential_process failed.

    botocore raises plain Python errors for a program that is missing, or that prints the wrong thing.
    """
    if isinstance(cause, exceptions.BotoCoreError):
        return cause.kwargs.get("provider") == "custom-process"
    return "credential_process" in profile.source_settings and "botocore.client" not in _while_fetching(cause)


def _is_from_token_file(cause: Exception, profile: Profile) -> bool:
    if isinstance(cause, exceptions.ParamValidationError):
        return "parameter WebIdentityToken" in str(cause)
    has_other_files = {"sso_role_name", "login_session"} & profile.source_settings
    is_unreadable = isinstance(cause, OSError | UnicodeError) and _while_fetching(cause)[-1] == "botocore.utils"
    return is_unreadable and not has_other_files


def _while_fetching(cause: Exception) -> list[str]:
    modules = raised_through(cause)
    return modules[modules.index("botocore.credentials") :]


def _login_expired(profile: Profile) -> AwsError:
    message = f"the `aws login` session of profile {profile.source} has expired, or was never started"
    return _lasting(message, f"run `{profile.login_command('login')}`")


def _lasting(message: str, fix: str) -> AwsError:
    return AwsError(message, fix, is_lasting=True)
