"""Write the projects that are measured."""

from pathlib import Path

from benchmarks.store import RATE

REGIONS = ("us-east-1", "us-west-2", "eu-west-1")
TEMPLATE_LINES = 500
REFERENCES = 8
FED = 4  # manifest keys that each template takes as parameters
SHARED = {"Login": "{secret: shop/db}", "Vpc": "{stack_output: net.Vpc}", "Zone": "{stack_output: net.Zone}"}


def parameter_name(env: str, number: int) -> str:
    return f"/shop/{env}/p{number}"


def write_estate(
    folder: Path,
    *,
    parameters: int,
    templates: int = 0,
    envs: int = 1,
    regions: int = 1,
    is_chain: bool = False,
    is_locked: bool = False,
    shared: bool = False,
) -> Path:
    """The templates' references name the manifest's parameters, so a target needs `parameters` values in all.

    In a chain, each stack imports from the one before it. With `shared`, each also takes the keys of SHARED.
    """
    # The whole quota, as --max-rate would give it. `external` takes no flag, so the manifest says it for all.
    lines = ["version: 1", f"max_rate: {RATE}", "environments:"]
    lines += (
        f"  e{n}: {{regions: [{', '.join(REGIONS[:regions])}], locked: {str(is_locked).lower()}}}" for n in range(envs)
    )
    lines += ["parameters:", *(f"  P{n}: {parameter_name('${env}', n)}" for n in range(parameters))]
    lines += (f"  {key}: {source}" for key, source in SHARED.items() if shared)
    lines += ["  Env: {value: '${env}'}", "stacks:"] if templates else []
    lines += (f"  s{n}: {{template: cfn/s{n}.yaml}}" for n in range(templates))
    (folder / "cfn").mkdir(parents=True)
    (folder / "params.yaml").write_text("\n".join(lines) + "\n")
    for n in range(templates):
        (folder / "cfn" / f"s{n}.yaml").write_text(_template(n, parameters, is_chain=is_chain, shared=shared))
    return folder


def _template(stack: int, parameters: int, *, is_chain: bool, shared: bool) -> str:
    numbers = [(stack * REFERENCES + n) % parameters for n in range(REFERENCES)]
    lines = ["AWSTemplateFormatVersion: '2010-09-09'", f"Description: Service {stack}", "Parameters:"]
    for name in ("Env", *(f"P{number}" for number in numbers[:FED]), *(SHARED if shared else ())):
        lines += (f"  {name}:", "    Type: String")
    lines += ["Conditions:", "  IsProd: !Equals [!Ref Env, e0]", "Resources:"]
    for n in range((TEMPLATE_LINES - len(lines)) // 20):
        setting = f"plain-{n}"
        if n < REFERENCES:
            setting = "!Sub '{{resolve:ssm:" + parameter_name("${Env}", numbers[n]) + "}}'"
        lines += f"""\
  Function{n}:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: !Sub '${{Env}}-s{stack}-f{n}'
      Runtime: python3.12
      Handler: index.handler
      Role: !Sub 'arn:aws:iam::${{AWS::AccountId}}:role/s{stack}'
      MemorySize: !If [IsProd, 1024, 256]
      Timeout: 30
      Code:
        S3Bucket: artifacts
        S3Key: s{stack}/f{n}.zip
      Environment:
        Variables:
          SETTING: {setting}
          FED: !Ref P{numbers[n % FED]}
          LOG_LEVEL: info
      Tags:
        - Key: env
          Value: !Ref Env""".split("\n")
    if is_chain:
        imported = f"{{Fn::ImportValue: !Sub '${{Env}}-s{stack - 1}'}}" if stack else "first"
        lines += ["  Made:", "    Type: AWS::SSM::Parameter"]
        lines += [f"    Properties: {{Name: !Sub '/made/${{Env}}/s{stack}', Type: String, Value: {imported}}}"]
    lines += ["Outputs:", "  Arn:", "    Value: !GetAtt Function0.Arn"]
    lines += [f"    Export: {{Name: !Sub '${{Env}}-s{stack}'}}"] if is_chain else []
    return "\n".join(lines) + "\n"
