import pytest

from bridge.model.address import Entry
from tests.support.building import ENTRIES, asked, build, copy_of, declaring, holding, said
from tests.support.fake_source import FakeSource, parameter, secret

KEYS = """
    DbHost: /app/host
    Ips: /app/ips
    Token: {ssm: /app/token}
    Hook: {ssm: /app/name, sensitive: true}
    Password: {secret: app/db, key: pw}
    Size: {value: 1.20}
    Commas: {value: [a, "b,c"]}
    Spaced: {value: [a, " b"]}
    Far: {ssm: /app/host, region: eu-west-1}
    Written: {value: "{{resolve:ssm:/app/port}}"}
    """
FAR = {"ssm:/app/host?region=eu-west-1": parameter("far.example", 6)}
PASSWORD = "{{resolve:secretsmanager:app/db:SecretString:pw::V}}"
DATABASE = {"type": "AWS::RDS::DBInstance", "property": "MasterUserPassword"}


@pytest.mark.parametrize(
    ("name", "declaration", "text", "field"),
    [
        ("DbHost", "{Type: String, Default: unused}", "db.example", "value"),
        ("DBHOST", "{Type: String}", "db.example", "value"),
        ("HookRef", "{Type: String}", "{{resolve:ssm:/app/name:9}}", "ref"),
        ("DbHost", "{Type: 'AWS::SSM::Parameter::Value<String>'}", "/app/host", "name"),
        ("DbHost", "{Type: 'AWS::SSM::Parameter::Name'}", "/app/host", "name"),
        ("Ips", "{Type: CommaDelimitedList}", "10.0.0.1,10.0.0.2", "value"),
        ("Token", "{Type: String}", "{{resolve:ssm-secure:/app/token:5}}", "ref"),
        ("Hook", "{Type: String}", "{{resolve:ssm:/app/name:9}}", "ref"),
        ("Password", "{Type: String}", PASSWORD, "ref"),
        ("Size", "{Type: String, AllowedValues: ['1.10', '1.20']}", "1.20", "value"),
        ("Far", "{Type: String}", "far.example", "value"),
        ("Written", "{Type: String}", "{{resolve:ssm:/app/port:7}}", "value"),
    ],
)
def test_what_a_parameter_receives(project, name, declaration, text, field):
    template = declaring(name, declaration, **DATABASE)
    built = build(project, template, keys=KEYS, entries=FAR)
    assert (built.parameters, built.bound[name].field, built.warnings) == ({name: text}, field, ())
    assert (copy_of(built), built.copy_differs, built.needs_copy) == (template, False, False)


@pytest.mark.parametrize(
    ("name", "declaration", "message"),
    [
        (
            "DbHots",
            "{Type: String}",
            "no value is bound to the parameter DbHots of stack app in dev, and it has no default",
        ),
        (
            "Commas",
            "{Type: String}",
            "Commas gets a list joined by commas, and item 2 of Commas holds a comma, which would split it in two",
        ),
        (
            "Spaced",
            "{Type: CommaDelimitedList}",
            "Spaced is a list, and CloudFormation would trim the spaces around item 2 of Spaced",
        ),
        (
            "FarRef",
            "{Type: String}",
            "FarRef asks for a reference to Far, which has none: it is read from another region or account, "
            "and CloudFormation would look in the stack's own",
        ),
        (
            "Password",
            "{Type: CommaDelimitedList}",
            "Password is of type CommaDelimitedList, so it cannot take a reference to Password: "
            "CloudFormation would not split it",
        ),
        (
            "Commas",
            "{Type: CommaDelimitedList}",
            "Commas is a list, and item 2 of Commas holds a comma, which would split it in two",
        ),
        (
            "Password",
            "{Type: String, MaxLength: 41}",
            "the reference for Password, from Password.ref, is longer than its MaxLength, 41",
        ),
    ],
)
def test_what_cannot_be_bound(project, name, declaration, message):
    stack = "parameters: {FarRef: Far.ref}" * (name == "FarRef")
    built = build(project, declaring(name, declaration, **DATABASE), keys=KEYS, entries=FAR, stack=stack)
    assert said(built.problems) == [f"{7 if stack else 2}: {message}"]


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("version", "P asks for the version of Size, which has none"),
        ("base64", "P asks for the base64 of Size, which is not user data"),
    ],
)
def test_a_part_that_the_key_lacks(project, part, message):
    built = build(project, declaring("P", "{Type: String}"), keys=KEYS, stack=f"parameters: {{P: Size.{part}}}")
    assert [problem.message for problem in built.problems] == [message]


@pytest.mark.parametrize(
    ("declaration", "good", "bad", "breach"),
    [
        ("Type: Number", "-1.5e3", "1_000", "is not a number"),
        ("Type: 'List<Number>'", "1, 2", "1,x", "has an item that is not a number"),
        ("Type: Number, MinValue: 2", "2.0", "1.9", "is below its MinValue, 2"),
        ("Type: Number, MaxValue: 10", "10", "11", "is above its MaxValue, 10"),
        ("Type: String, AllowedValues: ['1.10', no]", "false", "1.1", "is not one of its AllowedValues (1.10, false)"),
        (
            "Type: CommaDelimitedList, AllowedValues: [a]",
            "a, a",
            "a,b",
            "has an item that is not one of its AllowedValues (a)",
        ),
        ("Type: String, AllowedPattern: 'a|b'", "b", "ab", "does not match its AllowedPattern, a|b"),
        (r"Type: String, AllowedPattern: '\w+'", "e", "é", r"does not match its AllowedPattern, \w+"),
        (
            r"Type: String, AllowedPattern: '[\p{Alnum}|]+'",
            "a|1",
            "-",
            r"does not match its AllowedPattern, [\p{Alnum}|]+",
        ),
        ("Type: String, MinLength: 2", "éé", "é", "is shorter than its MinLength, 2"),
        ("Type: String, MaxLength: 1", "é", "éé", "is longer than its MaxLength, 1"),
    ],
)
def test_constraints(project, declaration, good, bad, breach):
    template = declaring("P", f"{{{declaration}}}")
    built = build(project, template, P=good)
    assert (built.parameters, built.problems, built.warnings) == ({"P": good}, (), ())
    assert said(build(project, P=bad).problems) == [f'2: the value "{bad}" for P, from --set, {breach}']


def test_the_size_limit_counts_bytes_and_a_no_echo_value_is_not_shown(project):
    project.write("t.yaml", declaring("P", "{Type: String, NoEcho: true}"))
    assert build(project, P="é" * 2048).problems == ()
    assert said(build(project, P="é" * 2049).problems) == [
        "2: the value for P, from --set, is 4,098 bytes long, and a parameter takes at most 4,096"
    ]


@pytest.mark.parametrize(
    ("declaration", "values", "warning"),
    [
        (
            "Type: String, Default: a, MinLength: 2",
            {},
            'the value "a" for P, from its Default, is shorter than its MinLength, 2',
        ),
        (
            "Type: 'AWS::EC2::VPC::Id'",
            {"P": "sg-1"},
            'the value "sg-1" for P, from --set, does not look like AWS::EC2::VPC::Id: '
            "ids of that type start with vpc-",
        ),
        (
            "Type: String, AllowedPattern: '[a-z&&[^b]]'",
            {"P": "a"},
            'the value "a" for P, from --set, could not be checked against AllowedPattern here, '
            "so CloudFormation will be the first to check it",
        ),
    ],
)
def test_what_is_only_a_warning(project, declaration, values, warning):
    built = build(project, declaring("P", f"{{{declaration}}}"), **values)
    assert (built.problems, said(built.warnings)) == ((), [f"2: {warning}"])


def test_precedence_order_and_only_what_is_needed(project):
    names = ["Set", "Explicit", "Literal", "Port", "PortVersion", "Quiet"]
    before = "Parameters:\n" + "".join(f"  {name}: {{Type: String, Default: d, NoEcho: true}}\n" for name in names)
    source = FakeSource(ENTRIES)
    built = build(
        project,
        holding("x", before=before),
        keys="{Set: /missing, Explicit: /missing, Host: /app/host, Port: /app/port, PortVersion: {value: exact}}",
        stack="parameters: {Set: Host, Explicit: Host.version, Literal: {value: ['${env}', b]}}",
        source=source,
        Set="given",
        Unknown="ignored",
    )
    assert list(built.parameters.items()) == list(zip(names, ["given", "3", "dev,b", "5432", "exact"], strict=False))
    assert built.declared == tuple(names)
    assert source.rounds == [["ssm:/app/host", "ssm:/app/port"]]


def test_every_problem_at_once_and_the_rest_is_still_asked_for(project):
    source = FakeSource(ENTRIES)
    template = holding("'{{resolve:ssm:/app/port}}'", before="Parameters:\n  Hots: {Type: String}\n")
    built = build(project, template, keys="Host: /app/host", stack="parameters: {Hotz: Host}", source=source)
    assert [(problem.message, problem.fix) for problem in built.problems] == [
        ("stack app binds Hotz, but its template has no such parameter", "did you mean Hots?"),
        (
            "no value is bound to the parameter Hots of stack app in dev, and it has no default",
            "add the key Hots to the manifest, map it to a key under the stack's `parameters`, "
            "list it under the stack's `supplied` if your pipeline passes it, or pass --set; did you mean Host?",
        ),
    ]
    assert asked(source) == ["ssm:/app/port"]


def test_user_data(project):
    project.write("boot.sh", "#!/bin/sh\n")
    template = declaring("BootBase64", "{Type: String}", type="AWS::EC2::Instance", property="UserData")
    assert build(project, template, keys="Boot: {user_data: boot.sh}").parameters == {"BootBase64": "IyEvYmluL3NoCg=="}


@pytest.mark.parametrize(
    ("name", "value", "options", "message"),
    [
        (
            "Token",
            "{Variables: {T: !Sub 'Bearer ${Token}'}}",
            {"type": "AWS::Lambda::Function", "property": "Environment"},
            "is in R.Environment.Variables.T, and ssm-secure works only in the password properties of RDS, Redshift, "
            "Directory Service, ElastiCache, IAM users, Firehose and OpsWorks",
        ),
        (
            "Password",
            "{Fn::Base64: !Sub 'echo ${Password}'}",
            {"type": "AWS::EC2::LaunchTemplate", "property": "UserData"},
            "is in user data (R.UserData), where CloudFormation does not resolve references",
        ),
        (
            "Password",
            None,
            {"type": "Custom::X"},
            "is in a custom resource (R.DisplayName), which cannot take a secret reference",
        ),
        (
            "IpsRef",
            "!Split [',', !Ref IpsRef]",
            {},
            "is under Fn::Split, which runs before references are resolved and so yields one item",
        ),
        (
            "Hook",
            "!FindInMap [M, !Ref Hook, a]",
            {},
            "is in a key of Fn::FindInMap (R.DisplayName), which sees its text and not its value",
        ),
        (
            "Hook",
            "!Sub '{{resolve:ssm:/${Hook}}}'",
            {},
            "is inside another reference (R.DisplayName), and AWS documents no such nesting",
        ),
        (
            "Hook",
            "x\nOutputs: {O: {Value: !Ref Hook}}",
            {},
            "is to a sensitive value, which Outputs.O.Value would show in clear",
        ),
        (
            "Password",
            "x\nOutputs: {O: {Value: !Ref Password}}",
            {},
            "is in Outputs.O.Value, where CloudFormation does not resolve secrets",
        ),
        (
            "Hook",
            "x\nConditions: {C: !Equals [!Ref Hook, a]}",
            {},
            "is in a condition (Conditions.C), which sees its text and not its value",
        ),
        (
            "Password",
            None,
            {"type": "AWS::RDS::DBInstance", "property": "MasterUsername"},
            "has a version and lands in R.MasterUsername, where each new version can replace the resource",
        ),
    ],
)
def test_a_reference_that_we_would_pass_where_it_cannot_work(project, name, value, options, message):
    stack = "parameters: {IpsRef: Ips.ref}" * (name == "IpsRef")
    built = build(project, declaring(name, "{Type: String}", value, **options), keys=KEYS, stack=stack)
    assert [problem.message for problem in built.problems] == [f"the reference passed as {name} {message}"]


def test_a_reference_may_be_tested_for_being_empty_and_passed_where_it_is_switched_off(project):
    template = """
        Parameters: {Token: {Type: String}}
        Conditions: {None: !Equals [!Ref Token, ""]}
        Resources:
          R: {Type: AWS::SNS::Topic, Condition: None, Properties: {DisplayName: !Ref Token}}
        """
    assert build(project, template, keys=KEYS).problems == ()


def test_create_only_takes_a_reference_that_is_opted_in_or_has_no_version(project):
    project.write(
        "t.yaml", declaring("Password", "{Type: String}", type="AWS::RDS::DBInstance", property="MasterUsername")
    )
    opted_in = build(project, keys=KEYS, stack="pinned: [app/*]")
    assert (opted_in.problems, opted_in.parameters) == ((), {"Password": PASSWORD})
    rotating = build(project, keys=KEYS, entries={"secret:app/db": secret("app/db", rotates=True)})
    assert (rotating.problems, rotating.parameters) == ((), {"Password": PASSWORD.replace("::V", "")})


def test_a_version_that_belongs_to_another_name(project):
    template = declaring("DbHostVersion", "{Type: String}", "!Sub '{{resolve:ssm:/other/host:${DbHostVersion}}}'")
    assert said(build(project, template, keys=KEYS).problems) == [
        "7: {{resolve:ssm:/other/host:3}} takes its version from DbHost, which is /app/host"
    ]
    assert build(project, template.replace("/other/", "/app/"), keys=KEYS).problems == ()


def test_passed_references_may_not_take_the_template_past_the_limit(project):
    source = FakeSource(ENTRIES, otherwise=lambda address: Entry(type="String", version="1", value="v"))

    def with_own(count):
        own = " ".join(f"{{{{resolve:ssm:/p{number}}}}}" for number in range(count))
        template = declaring("HookRef", "{Type: String}", f"!Sub '${{HookRef}} {own}'")
        return build(project, template, keys=KEYS, source=source)

    assert (with_own(59).problems, with_own(61).problems) == ((), ())
    assert [problem.message for problem in with_own(60).problems] == [
        "the references passed to stack app would bring its template to 61, and CloudFormation takes at most 60"
    ]
    assert said(with_own(61).warnings) == ["7: the template has 61 references, and AWS documents a limit of 60"]
