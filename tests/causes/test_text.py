import pytest

from forestay.causes import redact
from forestay.causes.logs import gist
from forestay.causes.text import presentable, steady

SECRET = "s3cr3tV4lue0123456789"


@pytest.mark.parametrize(
    "template",
    [
        "password={}",
        "DB_PASSWORD: {}",
        "PGPASSWORD='a {} b' psql",
        '{{"apiKey": "{}", "user": "a"}}',
        '"msg":"config {{\\"token\\":\\"{}\\"}}"',
        "AWS_SECRET_ACCESS_KEY={}",
        "client_secret={}&scope=a",
        "--password {} --port 1",
        "postgres://app:{}@db:5432/shop",
        "redis://:p@{}@db:6379",
        "app:{}@tcp(db:3306)/shop",
        "Authorization: Basic {}",
        "with Bearer {}",
        "eyJhbGciOiJSUzI1.eyJzdWIi.{}",
        "https://store.example.com/a?X-Amz-Signature={}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        '{{"name":"ADMIN_PASSWORD","value":"{}"}}',
        "- name: API_TOKEN\n  value: {}",
        '{{"auths":{{"r":{{"auth":"{}"}}}}}}',
        "CREATE USER a IDENTIFIED BY '{}'",
    ],
)
def test_secrets_are_masked(template):
    masked = redact(template.format(SECRET))
    assert SECRET not in masked
    assert "***" in masked
    assert redact(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        'secret "db-password" not found',
        'get token: secrets "api-token" is forbidden',
        "failed to fetch anonymous token: unexpected status: 401",
        "couldn't find key password in Secret shop/db",
        "https://registry.example.com:5000/api@sha256:0123",
    ],
)
def test_names_and_errors_are_left_alone(text):
    assert redact(text) == text


def test_cutting_a_long_text_does_not_uncover_a_secret():
    assert "V4lue" not in presentable(f"{'x ' * 500}password={SECRET * 30}", limit=100)


@pytest.mark.parametrize("quote", ['"', ""])
def test_a_logrus_line_is_cut_down_to_its_message_whether_or_not_it_is_quoted(quote):
    line = "time='2030-01-01T00:00:00Z' level=fatal msg='failed to cordon node: timeout'"
    line = line.replace("'", quote)
    assert gist(line) == "failed to cordon node: timeout"
    assert steady(line).startswith("level=fatal")
