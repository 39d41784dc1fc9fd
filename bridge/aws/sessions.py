"""Set up botocore to sign in as the AWS CLI does."""

import os
from collections.abc import Container
from functools import partial
from typing import Any

from botocore.config import Config
from botocore.credentials import create_credential_resolver
from botocore.session import Session

from bridge.aws.certificates import refuse_unverified
from bridge.aws.errors import AwsError
from bridge.aws.mfa import CliCache, Pause, ask_for_code
from bridge.aws.profiles import Profile, read_profile


def new_session(name: str | None, region: str | None, *, seconds: float, pause: Pause) -> tuple[Session, Profile]:
    """`region` is where a role is assumed, and `seconds` is the run's deadline."""
    # botocore reads these two the other way round. The AWS CLI v2 and Terraform's provider read them so.
    variables = [each for each in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE") if os.environ.get(each)]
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
            raise AwsError("the AWS credentials hold a line break or another control character", fix, is_lasting=True)


def _shell_comes_first(settings: Container[str]) -> bool:
    """Whether botocore takes the shell's variables, so that a fix must not blame a profile that it never reads."""
    has_token = bool(os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE")) and "role_arn" not in settings
    return bool(os.environ.get("AWS_ACCESS_KEY_ID")) or has_token
