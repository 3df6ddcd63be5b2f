"""Made-up secrets. They are put together at run time, so that no scanner finds one in the repository."""

import base64
import json
import random
import string

_RANDOM = random.Random(6)
DASHES = "-" * 5


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_RANDOM.choices(alphabet, k=length - 1)) + "7"


def _encoded(content):
    return base64.urlsafe_b64encode(content.encode()).decode().rstrip("=")


KEY_LINES = [noise(64, string.ascii_letters + string.digits + "+/") for _ in range(6)] + [noise(18) + "=="]
KEY = "\n".join(
    [f"{DASHES}BEGIN RSA PRIVATE" + f" KEY{DASHES}", *KEY_LINES, f"{DASHES}END RSA PRIVATE" + f" KEY{DASHES}"]
)
OWN_PATTERN = r"ACME-[0-9]{12}"
OWN = "ACME-" + noise(12, string.digits)

_PREFIXES = ["sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "hf_", "AIza"]
TOKENS = [prefix + noise(36) for prefix in _PREFIXES] + [
    "AKIA" + noise(16, string.ascii_uppercase),
    ".".join([_encoded('{"alg":"HS256"}'), _encoded(json.dumps({"sub": noise(12)})), noise(43)]),
]
SETTINGS = [
    "curl -H 'Authorization: Bearer @' api.example",
    'curl -H "Authorization: Token @" api.example',
    "curl -H 'X-Api-Key: @' api.example",
    "curl -s \\\n  -u admin:@ api.example",
    "psql postgres://app:@" + "@db.example/shop",
    "redis://:@" + "@cache.example",
    "https://api.example/v1?access_token=@&page=2",
    "export DB_PASSWORD=@",
    "PGPASSWORD='@' psql",
    'AWS_SECRET_ACCESS_KEY="@"',
    "aws_secret_access_key = @",
    "GITHUB_TOKEN=@ gh pr list",
    "STRIPE_KEY=@\r\n",
    "db:\n  password: @\n  port: 5432",
    'client_secret = "@"',
    'password: str = "@"',
    '{"apiKey": "@", "user": "app"}',
    "{'passwd': '@'}",
    'os.environ["API_TOKEN"] = "@"',
    "Server=db;Password=@;Database=shop",
    "deploy --password @ --now",
    "deploy --api-key=@",
    "deploy --token '@'",
    '["deploy", "--password", "@"]',
    "mysql -u root -p@ shop",
    "sshpass -p @ ssh host",
    "docker login -u app -p @",
    "<password>@</password>",
    "\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=@",
    'password="@',
    "DB_PASSWORD_PROD=@",
    "API_KEY_2=@",
    "DEVOPS_PAT=@",
    "postgres://app:ab/@" + "@db.example/shop",
    "app:@" + "@tcp(db:3306)/shop",
    "Uid=app;Pwd={@};",
    "curl -H 'Ocp-Apim-Subscription-Key: @' api.example",
    "Cookie: theme=dark; _shop_session=@",
    "- name: DB_PASSWORD\n  value: @",
    '{"name": "API_TOKEN", "value": "@"}',
    '<add key="ApiKey" value="@" />',
    'os.getenv("API_KEY", "@")',
    'requests.get(url, auth=("admin", "@"))',
    "Command '['mysql', '-u', 'root', '-p@']' returned non-zero exit status 1",
    "machine api.example login me password @",
    "ENV DB_PASSWORD @",
    "aws configure set aws_secret_access_key @",
    "CREATE USER app WITH PASSWORD '@';",
    "echo @ | docker login -u app --password-stdin",
    'const openaiKey = "@";',
]


def _planted():
    for token in TOKENS:
        yield f"using\n{token} now", token[-14:]
    for setting in SETTINGS:
        secret = noise(20)
        yield setting.replace("@", secret, 1), secret
    login = base64.b64encode(f"app:{noise(14)}".encode()).decode()
    yield f"Authorization: Basic {login}", login


PLANTED = list(_planted())
"""Texts, each with the part of it that must never be seen again."""


def leaks(content, *more):
    """Give the planted secrets of which twelve characters in a row are in these bytes."""
    secrets = [*(secret for _, secret in PLANTED), *KEY_LINES, *more]
    return [each for each in secrets if any(each[at : at + 12].encode() in content for at in range(len(each) - 11))]
