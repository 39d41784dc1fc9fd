"""Where the tools are, and an environment that cannot reach a real account."""

import os
import sys
from pathlib import Path

from tests.support import quick

REPOSITORY = Path(__file__).resolve().parents[2]
CORPUS = REPOSITORY.parent / "shared" / "corpus"
NOWHERE = "http://127.0.0.1:1"


def tool(relative):
    quick.leave_out()
    path = REPOSITORY / ".tools" / relative
    assert path.exists(), f"{path} is missing: run `make tools`"
    return path


def isolated_environment():
    dropped = ("AWS_", "CDK_", "PARAMBRIDGE_", "TF_", "TG_", "TERRAGRUNT_", "FORCE_COLOR", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)} | {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": NOWHERE,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "CHECKPOINT_DISABLE": "1",
        "CDK_DISABLE_CLI_TELEMETRY": "true",
        "CDK_DISABLE_VERSION_CHECK": "true",
        "TG_TELEMETRY_TRACE_EXPORTER": "none",
        "TG_TELEMETRY_METRIC_EXPORTER": "none",
        "TG_NO_TIPS": "true",
        "TG_NO_AUTO_PROVIDER_CACHE_DIR": "true",
        "SAM_CLI_TELEMETRY": "0",
        "GOGC": "300",  # the AWS provider's schema makes much garbage, in both of Terraform's processes
        "TF_DISABLE_PLUGIN_TLS": "1",  # or each start of a provider makes a certificate, for a socket of our own
        "NO_PROXY": "127.0.0.1,localhost",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
