"""Which names and texts are taken for credentials."""

import re
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.credentials import why_credential

CREDENTIALS = """
DbPassword /x/API_KEY ClientSecret /x/DB_PASSWORD db_passwd PGPASSWORD dbpassword DBMasterUserPassword Password2
/db/password/prod PASSWORD_PROD PasswordAdmin API_KEY_STRIPE SECRET_KEY_BASE AWS_SECRET_ACCESS_KEY apikey ApiKeyValue
GithubToken /ci/npm-token refresh_token DbPass SMTP_PWD VpnPSK PrivateKey EncryptionKey LicenseKey JWTSecret
/app/secrets/stripe /app/secrets/key Credentials UserPassword Passphrase
STRIPE_KEY OpenAiKey GITHUB_PAT SessionKey JWT_SECRET_KEY CLIENT_SECRET_KEY WEBHOOK_SECRET_STRIPE /app/password/admin
/app/token/github /app/api-key/stripe /app/secrets/stripe/live DB_PASS_RO PGPASS PasswordForUser API_KEYS MinIOPassword
MaxMindLicenseKey PublicApiPassword KmsAdminPassword
"""
OTHERS = """
TokenTtl SecretArn KmsKeyId DbHost SecretName SecretPrefix SecretUserName PasswordPolicy PasswordMinLength
MinPasswordLength PasswordResetUrl AWS_ACCESS_KEY_ID ApiKeyId ApiKeyHeader TokenEndpoint MaxTokens SshKeyName S3Key
PartitionKey pKMSKey KmsMasterKey PublicKey EnablePassword Bypass Compass PassThrough Passwordless AccessTokenValidity
/app/secrets/db-arn /app/credentials/username /password-service/host /token/ttl DbPasswordVersion DbPasswordSecretArn
NameOfSecret PasswordHistory PasswordAuthentication ApiKeyUsagePlan RefreshTokenUnits CorsAllowCredentials ProxyPass
NEXT_PUBLIC_API_KEY STRIPE_PUBLISHABLE_API_KEY Compat
"""
KEY_KINDS = ("", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED ")


@pytest.mark.parametrize("name", CREDENTIALS.split())
def test_a_name_that_says_so(name):
    assert why_credential("Host", name, text="x") == why_credential(name) == f"the name {name} says so"


@pytest.mark.parametrize("name", OTHERS.split())
def test_a_name_that_is_only_about_a_credential(name):
    assert why_credential(name, text="x") is None


@pytest.mark.parametrize(
    "text",
    [
        *("arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbCdEf", "{{resolve:ssm-secure:/pw:1}}"),
        *("/shop/prod/db", "alias/aws/s3", "s3://keys/app.pem", "true", "Yes", "24", ""),
    ],
)
def test_text_that_points_or_switches_is_none_whatever_its_name(text):
    assert why_credential("DbSecret", text=text) is None


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("postgres://app:pw@db/x", "a URL with a password"),
        ("a,redis://:pw@cache:6379", "a URL with a password"),
        ("postgres://app:%23pw@db/x", "a URL with a password"),
        ("smtps://app@example.com:pw@mail", "a URL with a password"),
        ("app:pw@tcp(db:3306)/x", "a URL with a password"),
        *((b64encode(f"-----BEGIN {kind}PRIVATE KEY-----".encode()).decode(), "a private key") for kind in KEY_KINDS),
        ("Password=pw;Server=db", "a connection string with a password"),
        ("host=db user=app password=pw", "a connection string with a password"),
        ("https://example.com/v1?api_key=abc", "a connection string with a password"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMII", "a private key"),
        ("-----BEGIN PRIVATE KEY-----\nMII", "a private key"),
        ("Server=db;User Id=app;Password=pw;", "a connection string with a password"),
        ("jdbc:postgresql://db/x?user=app&password=pw", "a connection string with a password"),
        ("ghp_" + "a" * 36, "an access token"),
        ("# app\nDB_HOST=db\r\nexport DB_PASSWORD='hunter2'\r\n", "the setting DB_PASSWORD"),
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
        "DB_PASSWORD=$PW\nTOKEN_TTL=3600\nAPI_KEY=\n",
        "postgres://app:%PW%@db/x",
        b64encode(b"-----BEGIN CERTIFICATE-----").decode(),
        "-----BEGIN CERTIFICATE-----",
        '{"password": "", "secretArn": "arn:aws:x:y", "token": "$TOKEN"}',
    ],
)
def test_text_that_holds_none(text):
    assert why_credential("Setting", text=text) is None


@pytest.mark.parametrize("text", ["/x9Kq/Zt+Lm", "/Xq/ZtLm", "1234", "yes-really"])
def test_a_password_that_only_resembles_a_path_or_a_setting_is_one(text):
    assert why_credential("DbPassword", text=text)


def test_a_very_long_name_is_judged_by_its_end():
    assert why_credential("password_" * 100_000 + "id") is None
    assert why_credential("prod_" * 100_000 + "password")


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
