"""What Parameter Store keeps of a version."""

from tests.conformance.checks.references import PUBLIC
from tests.conformance.verdicts import NotTried, Refuted, check, control


@check("last-modified", creates="a parameter")
def last_modified(box):
    account, name = box.account, box.put("one")

    def first_date(value):
        found = account.poll(lambda: box.get(f"{name}:1"), lambda each: each and each["Value"] == value, account.lag)
        control("version 1", found and found["Value"], value)
        return found["LastModifiedDate"]

    written = first_date("one")
    account.sleep(1.1)  # dates may be in whole seconds
    box.put("two")
    account.client("ssm").label_parameter_version(Name=name, ParameterVersion=1, Labels=["stable"])
    tags = [{"Key": "checked", "Value": "yes"}]
    account.client("ssm").add_tags_to_resource(ResourceType="Parameter", ResourceId=name, Tags=tags)
    account.sleep(account.pause)
    if first_date("one") != written:
        raise Refuted("a new version, a label or a tag changed the date of version 1")
    account.client("ssm").delete_parameter(Name=name)
    account.sleep(account.lag)  # AWS asks for 30 seconds before a name is used again
    box.put("again")
    if first_date("again") == written:
        raise Refuted("a parameter that was created again had the old date")
    return "the date stayed through a new version, a label and a tag, and changed when it was created again"


@check("history", creates="2 parameters, one under AWS's own KMS key for Parameter Store")
def history(box):
    account, ssm = box.account, box.account.client("ssm")

    def versions(name, is_complete):
        def read():
            pages = ssm.get_paginator("get_parameter_history").paginate(Name=name, PaginationConfig={"PageSize": 1})
            return sorted((each for page in pages for each in page["Parameters"]), key=lambda each: each["Version"])

        return account.poll(read, is_complete, account.lag)

    name = box.put("one", "two")
    ssm.label_parameter_version(Name=name, ParameterVersion=1, Labels=["stable"])
    found = versions(name, lambda each: len(each) == 2 and each[0].get("Labels"))
    told = [(each["Version"], each["Type"], each["Value"], each.get("Labels", [])) for each in found]
    if told != [(1, "String", "one", ["stable"]), (2, "String", "two", [])]:
        raise Refuted(f"two versions were listed as {told}")
    if not all(each.get("LastModifiedUser", "").startswith("arn:") for each in found):
        raise Refuted("a version had no ARN as its author")
    (secure,) = versions(box.put("in clear", leaf="secure", type="SecureString"), bool)
    if secure["Type"] != "SecureString" or secure["Value"] == "in clear":
        raise Refuted("a SecureString was listed as plain")
    ssm.delete_parameter(Name=name)
    account.sleep(account.lag)  # AWS asks for 30 seconds before a name is used again
    box.put("again")
    if [each["Value"] for each in versions(name, lambda each: len(each) == 1)] != ["again"]:
        raise Refuted("a parameter that was created again kept its old versions")
    return "each version had its text, labels and author, a SecureString was not in clear, and a new parameter had one"


@check("public-versions", creates="nothing")
def public_versions(box):
    latest = box.get(PUBLIC)
    if not latest or latest["Version"] == 1:
        raise NotTried("the public parameter that it reads has no older version here")
    control("a version that does not exist", box.get(f"{PUBLIC}:{latest['Version'] + 1000}"), None)
    if not (older := box.get(f"{PUBLIC}:{latest['Version'] - 1}")):
        raise Refuted("the version before the latest was not found")
    control("the version that was asked for", older["Version"], latest["Version"] - 1)
    return "the version before the latest was read"
