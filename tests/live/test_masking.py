import pytest

from truegreen.healing.probes.masking import mask, masked
from truegreen.live import Log
from truegreen.settings import Settings

SECRET = "s3cr3tValue0123456789"


@pytest.mark.parametrize(
    "text",
    [
        f"GET /?access_token={SECRET}&page=2",
        f"DB_PASSWORD={SECRET}",
        f"password: {SECRET}",
        f"SMTP_PASS={SECRET}",
        f"Server=db;Pwd={SECRET};",
        f"RAILS_MASTER_KEY={SECRET}",
        f'{{"api_key": "two words {SECRET}", "ok": true}}',
        f'msg="{{\\"password\\":\\"{SECRET}\\"}}"',
        f"'client_secret' => '{SECRET}'",
        f"Authorization: Basic {SECRET}",
        f"Cookie: a=b; sid={SECRET}",
        f"rejected bearer {SECRET}",
        f"postgres://shop:p@{SECRET}@db/shop",
        f"eyJhbGciOiJIUzI1.{SECRET}.c2ln",
        f"ghp_{SECRET}",
        f'{{"Authorization": "Basic {SECRET}"}}',
        f"{SECRET * 3}A\n-----END PRIVATE KEY-----",
        f"-----BEGIN EC PRIVATE KEY-----\n{SECRET}\n-----END EC PRIVATE KEY-----",
    ],
)
def test_secrets_are_masked_by_their_shape(text):
    once = mask(text, Settings())
    assert SECRET not in once and "[masked]" in once
    assert mask(once, Settings()) == once


@pytest.mark.parametrize(
    "text",
    [
        '<input type="password" name="token">',
        "Unexpected token in JSON",
        "proxy_pass http://app; bypass=1",
        '{"cookie": true, "authorization": {"required": false}}',
        "tokens=12 http://shop.test:80/a@b",
    ],
)
def test_ordinary_text_stays(text):
    assert mask(text, Settings()) == text


def test_a_key_across_lines_of_a_log_is_masked():
    log = Log(
        subject="app", lines=("-----BEGIN PRIVATE KEY-----", SECRET, "-----END PRIVATE KEY-----", "next")
    )
    assert masked(log, Settings()).lines == ("[masked]", "next")


def test_a_response_loses_its_cookies_and_the_users_own_secrets(site, probes):
    site.pages["/"] = (200, {"Set-Cookie": f"sid={SECRET}", "X-Api-Key": SECRET}, "debug: own-value-123")
    page = probes(site.url, environment={"SHOP_TOKEN": "own-value-123"}).http()
    assert SECRET not in repr(page) and page.body == "debug: [masked SHOP_TOKEN]"
