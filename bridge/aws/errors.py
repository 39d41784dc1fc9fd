"""Say in plain words why a call to AWS failed."""

import re
import sys

from bridge.model.problems import BridgeError, Problem

_DENIED = {"AccessDenied", "AccessDeniedException", "UnauthorizedOperation", "Forbidden", "403"}
_EXPIRED = {"ExpiredToken", "ExpiredTokenException", "RequestExpired", "TokenRefreshRequired"}
_UNRECOGNISED = {
    "AuthFailure",
    "IncompleteSignature",
    "IncompleteSignatureException",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "InvalidToken",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
}
_THROTTLED = {
    "429",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "SlowDown",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
}
_TIMED_OUT = {"PriorRequestNotComplete", "RequestTimeout", "RequestTimeoutException"}
_AWS_LIBRARIES = ("botocore", "dateutil", "urllib3")
# These validation errors are our bugs. A value of the wrong length is the user's mistake.
_MISBUILT_REQUEST = re.compile(r"^(Unknown parameter|Missing required parameter|Invalid type for parameter)", re.M)
_ABOUT_A_URL = re.compile(r"(?i)@|\b(endpoint|port|url|uri|netloc|ipv6|proxy)\b")
_CHECK_NETWORK = "check the network, the proxy, the region and AWS_ENDPOINT_URL"


class AwsError(BridgeError):
    """A call to AWS that failed, with a message and a fix for the user."""

    def __init__(self, message: str, fix: str, *, code: str = "", detail: str = "", is_lasting: bool = False) -> None:
        super().__init__(Problem(message=message, fix=fix))
        self.code = code  # AWS's own, where it answered
        self.detail = detail
        self.is_lasting = is_lasting  # the next call to this service would fail too

    @property
    def is_denied(self) -> bool:
        """Whether the credentials are valid but lack the permission."""
        return self.code in _DENIED

    @property
    def is_throttling(self) -> bool:
        return self.code in _THROTTLED


def is_bug(cause: Exception) -> bool:
    """Whether a call, or the making of its client, failed through a fault of ours.

    botocore raises plain Python errors for an unreadable reply and for some settings, so their traceback decides.
    """
    from botocore import exceptions

    if isinstance(cause, exceptions.ParamValidationError):
        return bool(_MISBUILT_REQUEST.search(str(cause)))
    if isinstance(cause, exceptions.BotoCoreError | exceptions.ClientError) or _is_unreadable_reply(cause):
        return False
    modules = raised_through(cause)
    return not (isinstance(cause, ValueError) and modules and modules[-1].startswith(_AWS_LIBRARIES))


def not_from_aws(action: str, region: str) -> AwsError:
    message = f"{action} in {region} got a reply that is not AWS's"
    return AwsError(message, "check the proxy and AWS_ENDPOINT_URL", is_lasting=True)


def is_transient(cause: Exception) -> bool:
    from botocore import exceptions

    if isinstance(cause, exceptions.ClientError):
        status: int = cause.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status >= 500 or cause.response.get("Error", {}).get("Code") in _THROTTLED | _TIMED_OUT
    return isinstance(cause, exceptions.ConnectionError | exceptions.HTTPClientError | exceptions.IncompleteReadError)


def unanswered(action: str, endpoint: str) -> AwsError:
    return AwsError(f"{action} got no answer in time from {origin(endpoint)}", _CHECK_NETWORK, is_lasting=True)


def explain(
    cause: Exception, *, action: str, resource: str, region: str, profile: str | None, renewal: str
) -> AwsError:
    """Turn botocore's error into ours. `renewal` is the fix for credentials that have expired."""
    from botocore import exceptions

    whose = f"the credentials of profile {profile}" if profile else "the AWS credentials"
    if isinstance(cause, exceptions.ClientError):
        code, detail = (str(cause.response.get("Error", {}).get(part) or "") for part in ("Code", "Message"))
        status = cause.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        if code in _DENIED:
            named = re.search(r"on resource:? \"?(arn:[^\s\"]+)", detail)
            message = f"access denied: {action} on {named[1] if named else resource} in {region}"
            return AwsError(message, f"allow {action} on it for the role or user that runs parambridge", code=code)
        if code in _EXPIRED:
            return AwsError(f"{whose} have expired", renewal, code=code, is_lasting=True)
        if code in _UNRECOGNISED:
            fix = "check the keys and the machine's clock, and that the region is enabled for the account"
            return AwsError(f"AWS does not accept {whose} in {region} ({code})", fix, code=code, is_lasting=True)
        if code in _THROTTLED:
            message = f"AWS went on throttling {action} in {region} through every retry"
            return AwsError(message, "try again later, or with a lower --max-rate", code=code, is_lasting=True)
        if status >= 500 or code in _TIMED_OUT:
            message = f"AWS answered {action} in {region} with a server error through every retry"
            return AwsError(message, "try again later", code=code, is_lasting=True)
        message = f"{action} on {resource} failed in {region}: {code}: {detail}"
        return AwsError(message, "check the name", code=code, detail=detail)
    if isinstance(cause, exceptions.ProfileNotFound):
        fix = "add it to your AWS config, or use other credentials with --profile or --no-profile"
        return AwsError(f"there is no AWS profile named {cause.kwargs['profile']}", fix, is_lasting=True)
    if isinstance(cause, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
        fix = (
            "set AWS_PROFILE or the AWS_* keys in this shell, or `profile` in the manifest "
            "(parambridge cannot see Terraform's provider block)"
        )
        return AwsError("no AWS credentials were found", fix, is_lasting=True)
    if isinstance(cause, exceptions.NoRegionError):
        return AwsError("no region is set", "give --region, or set AWS_REGION or the profile's region", is_lasting=True)
    endpoint = origin(str(getattr(cause, "kwargs", {}).get("endpoint_url", ""))) or f"AWS in {region}"
    if isinstance(cause, exceptions.ReadTimeoutError):
        return unanswered(action, endpoint)
    if isinstance(
        cause, exceptions.ConnectionClosedError | exceptions.ResponseStreamingError | exceptions.IncompleteReadError
    ):
        message = f"{action} lost its connection to {endpoint} through every retry"
        return AwsError(message, _CHECK_NETWORK, is_lasting=True)
    if isinstance(cause, exceptions.ConnectionError | exceptions.HTTPClientError):
        return AwsError(f"{action} cannot reach {endpoint}", _CHECK_NETWORK, is_lasting=True)
    if isinstance(cause, exceptions.ParamValidationError):
        return AwsError(f"{action} cannot be asked for {resource}: {cause}", "check the name")
    if not isinstance(cause, exceptions.BotoCoreError) and _is_unreadable_reply(cause):
        return not_from_aws(action, region)
    # botocore's own words would quote the URL, or a piece of its password.
    if re.search(r"://\S*@", str(cause)) or (isinstance(cause, ValueError) and _ABOUT_A_URL.search(str(cause))):
        fix = "check AWS_ENDPOINT_URL, HTTPS_PROXY and the profile's endpoint_url; write a / in a password as %2F"
        return AwsError(f"{action} failed in {region}: the endpoint or proxy is not a valid URL", fix, is_lasting=True)
    return AwsError(f"{action} failed in {region}: {cause}", "check your AWS configuration", is_lasting=True)


def _is_unreadable_reply(cause: Exception) -> bool:
    """Whether botocore could not parse a reply, or missed a field in one that should hold credentials."""
    modules = raised_through(cause)
    if not modules or not modules[-1].startswith(_AWS_LIBRARIES) or isinstance(cause, MemoryError):
        return False
    return "botocore.parsers" in modules or (isinstance(cause, KeyError) and "botocore.credentials" in modules)


def raised_through(cause: Exception) -> list[str]:
    """The modules that it was raised through, innermost last, without the standard library's."""
    import traceback

    names = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_tb(cause.__traceback__))
    return [name for name in names if name.partition(".")[0] not in sys.stdlib_module_names]


def origin(url: str) -> str:
    """The scheme and host. A password may hold a / or an @, so all up to the last @ is left out.

    >>> origin("https://me:a/b@c@proxy:8080/path")
    'https://proxy:8080'
    """
    scheme = found[0] if (found := re.match(r"\w+://", url)) else ""
    return scheme + url.removeprefix(scheme).rpartition("@")[2].partition("/")[0]
