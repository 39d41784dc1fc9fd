"""Which names and texts are taken for credentials."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.credentials import why_credential

CREDENTIALS = """
DbPassword /x/API_KEY ClientSecret /x/DB_PASSWORD db_passwd PGPASSWORD dbpassword DBMasterUserPassword Password2
/db/password/prod PASSWORD_PROD PasswordAdmin API_KEY_STRIPE SECRET_KEY_BASE AWS_SECRET_ACCESS_KEY apikey ApiKeyValue
GithubToken /ci/npm-token refresh_token DbPass SMTP_PWD VpnPSK PrivateKey EncryptionKey LicenseKey JWTSecret
/app/secrets/stripe /app/secrets/key Credentials UserPassword Passphrase
"""
OTHERS = """
TokenTtl SecretArn KmsKeyId DbHost SecretName SecretPrefix SecretUserName PasswordPolicy PasswordMinLength
MinPasswordLength PasswordResetUrl AWS_ACCESS_KEY_ID ApiKeyId ApiKeyHeader TokenEndpoint MaxTokens SshKeyName S3Key
PartitionKey pKMSKey KmsMasterKey PublicKey EnablePassword Bypass Compass PassThrough Passwordless AccessTokenValidity
/app/secrets/db-arn /app/credentials/username /password-service/host /token/ttl DbPasswordVersion DbPasswordSecretArn
"""


@pytest.mark.parametrize("name", CREDENTIALS.split())
def test_a_name_that_says_so(name):
    assert why_credential("Host", name, text="x") == why_credential(name) == f"the name {name} says so"


@pytest.mark.parametrize("name", OTHERS.split())
def test_a_name_that_is_only_about_a_credential(name):
    assert why_credential(name, text="x") is None


@pytest.mark.parametrize(
    "text",
    ["arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbCdEf", "{{resolve:ssm-secure:/pw:1}}", "true", ""],
)
def test_text_that_points_or_switches_is_none_whatever_its_name(text):
    assert why_credential("DbSecret", text=text) is None


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("postgres://app:pw@db/x", "a URL with a password"),
        ("a,redis://:pw@cache:6379", "a URL with a password"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMII", "a private key"),
        ("-----BEGIN PRIVATE KEY-----\nMII", "a private key"),
        ("Server=db;User Id=app;Password=pw;", "a connection string with a password"),
        ("jdbc:postgresql://db/x?user=app&password=pw", "a connection string with a password"),
        ("ghp_" + "a" * 36, "an access token"),
        ('{"host": "db", "password": "pw"}', "JSON with the field password"),
    ],
)
def test_text_that_says_so(text, holds):
    assert why_credential("Setting", text=text) == f"it holds {holds}"


@pytest.mark.parametrize(
    "text",
    [
        "https://example.com:8443/a@b",
        "https://example.com:8443?to=a@example.com",
        "ssh://git@example.com:22/x",
        'psql "postgres://app:${PW}@db/x"',
        "postgres://app:{{ bridge.Pw }}@db/x",
        "Server=db;Password=$PW",
        "-----BEGIN CERTIFICATE-----",
        '{"password": "", "secretArn": "arn:aws:x:y", "token": "$TOKEN"}',
    ],
)
def test_text_that_holds_none(text):
    assert why_credential("Setting", text=text) is None


def test_what_feeds_a_hidden_input_is_one_whatever_it_is_called():
    assert why_credential("Host", text="true", hidden_in="Header") == "it feeds Header, whose value is hidden"


@given(st.sampled_from((CREDENTIALS + OTHERS).split()).filter(lambda name: "/" not in name), st.sampled_from("_-."))
def test_the_style_of_a_name_does_not_matter(name, separator):
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    for spelled in (separator.join(words).lower(), "/shop/" + separator.join(words).upper()):
        assert bool(why_credential(spelled)) == bool(why_credential(name))


@given(st.text(st.characters(categories=["L", "N"]), min_size=20))
def test_a_reason_never_quotes_the_text(password):
    for text in (f"mysql://app:{password}@db", f'{{"token": "{password}"}}'):
        assert password not in why_credential("Setting", text=text)
