"""What the reader role may and may not do. Its prefixes are the check's own."""

from botocore.exceptions import ClientError

from tests.conformance.account import code_of
from tests.conformance.checks.references import PUBLIC
from tests.conformance.verdicts import NotTried, Refuted, check, control, refuted_by
from tests.support.environment import REPOSITORY

_ROLE = "a stack with the reader role, which your account may assume, and"


@check("reader-role", creates=f"{_ROLE} 2 parameters")
def reader_role(box):
    inside = box.put("one", "two", leaf="inside/value")
    clients = _as_reader(box, "AssumeRolePolicyDocument|MalformedPolicy")
    ssm, cloudformation = clients["ssm"], clients["cloudformation"]
    reads = {
        "a parameter": lambda: ssm.get_parameters(Names=[inside]),
        "a parameter's version": lambda: ssm.get_parameters(Names=[f"{inside}:1"]),
        "a parameter's history": lambda: ssm.get_parameter_history(Name=inside),
        "a path": lambda: ssm.get_parameters_by_path(Path=box.path("inside"), Recursive=True),
        "a public parameter": lambda: ssm.get_parameters(Names=[PUBLIC]),
        "a stack": lambda: cloudformation.describe_stacks(StackName=box.name),
        "a stack's template": lambda: cloudformation.get_template(StackName=box.name),
        "a stack's resources": lambda: cloudformation.list_stack_resources(StackName=box.name),
    }
    if denied := [what for what, read in reads.items() if not _once_allowed(box, read)]:
        raise Refuted(f"the role may not read {', '.join(denied)}")
    return "it read parameters, a path and a stack, and no parameter outside its prefix; secrets were not tried"


@check("no-decryption", creates=f"{_ROLE} 2 parameters, one under AWS's own KMS key for Parameter Store")
def no_decryption(box):
    name = box.put("secret", leaf="inside/value", type="SecureString")
    ssm = _as_reader(box)["ssm"]
    control("a read without decryption", bool(_once_allowed(box, lambda: ssm.get_parameters(Names=[name]))), True)
    reply = _allowed(lambda: ssm.get_parameters(Names=[name], WithDecryption=True))
    if reply and any(each["Value"] == "secret" for each in reply["Parameters"]):
        raise Refuted("the role decrypted a SecureString")
    return "your own credentials decrypted it, and the role could only read it without decryption"


def _as_reader(box, template_fault="(?!)"):
    """`template_fault` matches the rejections that refute the row."""
    account, outside = box.account, box.put("other", leaf="outside")
    template = (REPOSITORY / "cfn/reader-role.yaml").read_text(encoding="utf-8")
    prefixes = {"ParameterPrefix": box.path("inside"), "SecretPrefix": f"{box.name}/", "StackPrefix": box.name}
    with refuted_by(template_fault):
        box.stack.create(template, TrustedPrincipal=account.id, **prefixes)
    role = {"RoleArn": box.stack.outputs()["RoleArn"], "RoleSessionName": "conformance", "DurationSeconds": 900}
    if not (assumed := _once_allowed(box, lambda: account.client("sts").assume_role(**role))):
        raise NotTried("these credentials may not assume the role")
    clients = account.clients_as(assumed["Credentials"], ("ssm", "cloudformation"))
    # Until the role's policy is in force, the read outside would be denied whatever that says.
    awake = _once_allowed(box, lambda: clients["cloudformation"].list_exports())
    control("a read that takes no resource", "an answer" if awake else "a denial", "an answer")
    is_read = bool(_allowed(lambda: clients["ssm"].get_parameters(Names=[outside])))
    control("a read outside the prefix", "an answer" if is_read else "a denial", "a denial")
    return clients


def _allowed(call):
    """The reply, or None if the call is denied. A denial by the organisation says nothing of the role."""
    try:
        return call()
    except ClientError as cause:
        if code_of(cause) in ("AccessDenied", "AccessDeniedException") and "control polic" not in str(cause):
            return None
        raise


def _once_allowed(box, call):
    """A new role is denied everything for a while."""
    return box.account.poll(lambda: _allowed(call), bool, box.account.lag)
