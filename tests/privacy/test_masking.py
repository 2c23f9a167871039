import json
import re
import string

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookwatch_daemon.privacy import SecretScrub, mask
from hookwatch_daemon.privacy.scrub import RULES
from tests.privacy.fakes import TOKENS, noise, pem

VALUE = noise(24, "value") + "7"
GITHUB = dict(TOKENS)["github-token"]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.clues[0])
def test_each_rule_masks_its_example(rule):
    example = re.sub(r"\|(\|?)", r"\1", rule.example)
    (span,) = rule.find(example.encode(), example.lower().encode())
    assert mask(example) == f"{example[: span.start]}[redacted:{span.kind}]{example[span.end :]}"


@pytest.mark.parametrize(("kind", "token"), TOKENS, ids=[kind for kind, _ in TOKENS])
def test_a_token_is_masked_whatever_stands_beside_it(kind, token):
    for before, after in [
        ("", ""),
        ("use ", ", please."),
        ("KEY=", "\n"),
        ('"', '"'),
        ("one\\n", "\\ntwo"),
        ("\x1b[32m", "\x1b[0m"),
        ("next%3D", "&a=b"),
        ("密钥İ😀", "。"),
        ("https://", "@example.com/"),
    ]:
        assert mask(before + token + after) == f"{before}[redacted:{kind}]{after}"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("export API_TOKEN={} && make", VALUE),
        ("API_TOKEN={}", "abcdef"),
        ("MY_SERVICE_TOKEN={}; echo done", "supersecretvalue"),
        ("DEPLOY_TOKEN={}", "super_secret_value"),
        ("DEPLOY_TOKEN={}", "0123456789abcdef0123456789abcdef01234567"),
        ("TOKEN='{}' ./run", "plain-words"),
        ('APP_SECRET="{}"', "two words"),
        ('APP_SECRET="{}', "cut-off-here-9"),
        ("DB_PASSWORD={}\nDB_HOST=db", "p@ss&w0rd;x#1"),
        ("DB_PASSWORD={}&&rm -rf build", "hunter"),
        ("PGPASSWORD={} psql", "1234"),
        ("SMTP_PASS={}", "pässwörd"),
        ("OPENAI_KEY={}", VALUE),
        ("SECRET_KEY_BASE={}", VALUE),
        ("SECRET_KEY = '{}'", "django-insecure-a$b(c)=d1"),
        ("AWS_SECRET_ACCESS_KEY={}", "wJ/" + noise(37, 1)),
        ("aws_session_token = {}", VALUE + "=="),
        ("aws configure set aws_secret_access_key {}", VALUE),
        ('"SecretAccessKey": "{}",', VALUE),
        ('{{\\"API_TOKEN\\": \\"{}\\"}}', VALUE),
        ('password = "{}"', 'say \\"hi\\" 2'),
        ("first\\npassword={}\\nlast", "hunter2"),
        ("os.environ['API_KEY'] = '{}'", VALUE),
        ('api_key: str = "{}"', VALUE),
        ("const apiKey = '{}';", VALUE),
        ('token = "{}"', VALUE),
        ("  POSTGRES_PASSWORD: {}\n", "example"),
        ("password: {}", "hunter2"),
        ("Server=db;Password={};Encrypt=true", "letmein"),
        ("curl 'https://x.example/?access_token={}&page=2'", VALUE),
        ("curl -H 'X-Api-Key: {}'", VALUE),
        ("//registry.example/:_authToken={}", VALUE),
        ("deploy --token {} --force", VALUE),
        ("ENV API_TOKEN {}", VALUE),
        ("set the token API_TOKEN={}", VALUE),
        ("curl -H 'Authorization: Bearer {}' x", "abcdef"),
        ("authorization: bearer {}", VALUE + "=="),
        ('{{"Authorization": "token {}"}}', VALUE),
        ("send Bearer {}.", VALUE),
        ("redis://:{}@cache:6379/0", "hunter2"),
        ("https://me@corp.example:{}@git.example/a@b", "p@ss:w0rd"),
        ("amqp://app:{}@[::1]/", "ab/cd+ef"),
        ("postgres://app:{}@db/shop", "password"),
        ("git clone https://{}@git.example/shop", noise(40, 1, "0123456789abcdef")),
        ("curl -s https://api.example \\\n  -u 'admin:{}' -d x", "hunter2"),
        ("'Authorization' => 'Basic {}'", VALUE),
        ("Authorization: {}", VALUE),
        ("//registry.example/:_auth={}", VALUE + "=="),
        ("API_TOKEN_PROD={}", "abcdef"),
        ("DB_PASSWORD2={}", "hunter"),
        ("client-key-data: {}", VALUE * 9),
        ("DB_PASSWORD={}\nDB_HOST=db", "Xy7,kq9!zz"),
        ("DB_PASSWORD={}\r\n", "ab(cd9[xyz"),
        ("DB_PASSWORD='{}'", ";kq9!zz-a"),
        ("SECRET_KEY={}", "k3j&9zq)p0w8e7"),
        ("API_TOKEN={}", f"12|{VALUE}"),
        ("\x1b[01;31m\x1b[KAPI_TOKEN\x1b[m\x1b[K={}", VALUE),
        ("  apiKey: \x1b[32m'{}'\x1b[39m,", VALUE),
        ("- **API key**: `{}`", VALUE),
        ("Secret access key: {}", VALUE),
        ('const API_TOKEN: &str = "{}";', "plain-words"),
        ('val apiKey: String = "{}"', VALUE),
        ('API_KEY = (\n    "{}"\n)', VALUE),
        ('API_KEY = """{}"""', VALUE),
        ("password: |\n  {}\n", VALUE),
        ("- name: API_TOKEN\n  value: {}\n", "550e8400-e29b-41d4-a716-446655440000"),
        ('{{"name": "DB_PASSWORD", "value": "{}"}}', VALUE),
        ('<add key="ApiKey" value="{}"/>', VALUE),
        ("<password>{}</password>", VALUE),
        ('os.getenv("API_TOKEN", "{}")', VALUE),
        ('process.env.API_TOKEN || "{}"', VALUE),
        ('API_TOKEN="${{API_TOKEN:-{}}}"', VALUE),
        ('#define API_TOKEN "{}"', noise(32, 1, "0123456789abcdef")),
        ('["--token", "{}"]', VALUE),
        ("deploy --token \\\n  {}", VALUE),
        ("machine git.example login me password {}", VALUE),
        ("CREATE USER app WITH PASSWORD '{}';", VALUE),
        ("ALTER ROLE app PASSWORD '{}';", "let me in"),
        ("CREATE USER 'app'@'%' IDENTIFIED BY '{}';", "letmein"),
        ('mysql -e "alter user a identified with caching_sha2_password by \\"{}\\""', "letmein"),
        ("docker login -u me -p {} registry.example", "letmein"),
        ("helm registry login r.example \\\n  -u me -p '{}' && make", "let;me in"),
        ('az login --service-principal -u app -p "{}" --tenant t', "let me in"),
        ("mysqldump -h db -u root -p{} shop >dump.sql", "letmein"),
        ("sshpass -p '{}' ssh -p 2222 me@host", "letmein"),
        ("redis-cli -h cache -a {} ping", "letmein"),
        ("htpasswd -nbB admin {}", "letmein"),
        ("echo '{}' | docker login -u me --password-stdin", "letmein"),
        ("echo '{}' | chpasswd", "root:letmein"),
        ("CREATE USER app IDENTIFIED BY {};", "letmein"),
        ("CREATE ROLE app WITH LOGIN PASSWORD '{}'", "letmein"),
        ("CREATE LOGIN app WITH PASSWORD = N'{}'", "letmein"),
        ("SET PASSWORD FOR 'app'@'%' = '{}';", "letmein"),
        ("SET PASSWORD = PASSWORD('{}');", "letmein"),
        ("mysqladmin -u root password {}", "letmein"),
        ("redis-cli AUTH {}", "letmein"),
        ("machine git.example\n  login me\n  password {}\n", "letmein"),
        ("sqlplus -s scott/{}@orcl", "letmein"),
        ("jdbc:oracle:thin:scott/{}@db:1521", "letmein"),
        ('sql.Open("mysql", "root:{}@tcp(db:3306)/shop")', "letmein"),
        ("security add-generic-password -a me -s shop -w {}", "letmein"),
        ("curl --proxy-user me:{} https://x.example", "letmein"),
        ("printf '%s' '{}' | docker login --password-stdin", "letmein"),
        ("docker login --password-stdin <<< {}", "letmein"),
        ("define('DB_PASSWORD', '{}');", "letmein"),
        ("<password>{}</password>", "letmein"),
        ('<add key="Password" value="{}"/>', "letmein"),
        ("DB_PW={}", "hunter2"),
        ("GH_PAT={}", VALUE),
        ("API_CREDENTIALS={}", VALUE),
        ("PresharedKey = {}", VALUE),
        ("Ocp-Apim-Subscription-Key: {}", VALUE),
        ("https://shop.blob.example/c?sv=2022&sig={}&sp=r", VALUE + "%2Bab%3D"),
        ("https://shop.s3.example/k?X-Amz-Signature={}", VALUE),
        ("https://maps.example/api?key={}&q=1", VALUE),
        ("curl -H 'Cookie: {}' x", f"theme=dark; sessionid={VALUE}"),
        ("Password={};Server=db", "(x]&y<z"),
        ('"Host=db;Username=app;Password={}"', "$ab(c{{d"),
        ("https://api.telegram.org/bot1234567890:{}/getMe", "AA" + noise(33, 1)),
        ("https://discord.com/api/" + "webhooks/123456789012345678/{}", noise(68, 1)),
        ("https://shop.webhook.office" + ".com/webhookb2/{}", f"{VALUE}@a-b/IncomingWebhook/c/d"),
    ],
)
def test_a_secret_is_masked_by_its_place(template, secret):
    masked = mask(template.format(secret))
    kind = masked.partition("[redacted:")[2].partition("]")[0]
    assert masked == template.format(f"[redacted:{kind}]")
    assert mask(masked) == masked


ORDINARY = r"""
token = get_token()
token = tokens[0]
token = "identifier"
token = token2
self.api_key = api_key
client = Client(api_key=api_key, token=token, password=args.password)
connect(password=entered, user=name)
API_TOKEN = os.environ["API_TOKEN"]
API_TOKEN=os.getenv("API_TOKEN")
API_TOKEN = settings.API_TOKEN
API_TOKEN: str
const apiKey = process.env.API_KEY;
password: string;
password: Optional[str] = None
secret: Uint8Array
def sign(private_key: "_DSAPrivateKey"):
TOKEN = "[a-zA-Z_][a-zA-Z0-9_]*"
private_key: Ed25519PrivateKey
access_token = oauth2_session.token
if token == "abc123def456ghi789":
MAX_TOKENS=4096
MAX_TOKEN=4096
max_tokens: 100000
TOKEN_URL=https://example.com/oauth2/token
USE_TOKEN=true
API_TOKEN=
API_TOKEN=""
API_TOKEN=$OTHER_TOKEN
API_TOKEN="${API_TOKEN:-}"
API_TOKEN=$(cat ~/.token)
API_TOKEN="$(pass show shop)"
API_TOKEN=<your token>
API_KEY=your-api-key-here
GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
id-token: write
SSH_PRIVATE_KEY=~/.ssh/id_ed25519
EOS_TOKEN = "<|endoftext|>"
CACHE_KEY=9f86d081884c7d659a2feaa0c55ad015
PWD=/home/dev/shop
sort_key = "created_at_2024_01"
<li key="a1b2c3d4e5f6a7b8">
{"password": "Enter your password", "next_page_token": "a1b2c3d4e5f6a7b8"}
print("token:", token, "password:", password)
getpass("Password: ").strip("abcd")
url = base + "?api_key=" + key + "&page=2"
Reset the password: follow the link that we sent
Authorization: Bearer $TOKEN
Authorization: Bearer <token>
headers = {"Authorization": f"Bearer {token}"}
Use bearer authentication, with an Authorization: Bearer header.
commit 3f786850e387550fdab836ed7e6dc881de23001b
sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
"integrity": "sha512-z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGl=="
550e8400-e29b-41d4-a716-446655440000 toolu_01A09q90qw90lq917835lq9 msg_01XFDUDYJgAACzvnptvVoYEL
task-3f786850e387550fdab836ed7e6dc881 pip install sk-learn-contrib-lightning
.sk-fading-circle .sk-circle1 {}
ASIAPACIFICREGIONOFFICES
git@github.com:shop/shop.git ssh://git@example.com:22/shop.git
http://localhost:5173/@vite/client http://localhost:8080?to=me@example.com
postgres://app:${DB_PASSWORD}@db/shop
if line == "-----BEGIN RSA PRIVATE KEY-----" or line == "-----END RSA PRIVATE KEY-----":
eyJhbGciOiJIUzI1NiJ9.json.bak
3f786850e387550fdab836ed7e6dc881de23001b Reset the password 89e6c98d92887913cadf06b2adb97f26cde4849b
private_key: SSHCertPrivateKeyTypes,
isinstance(key, (MLDSA44Ed25519PrivateKey, MLDSA65Ed25519PrivateKey))
results["apikey"] = NotifyHttpSMS.unquote(value)
OID_CLIENT_AUTH = ExtendedKeyUsageOID.CLIENT_AUTH
get_secret("550e8400-e29b-41d4-a716-446655440000")
{"api_key": "", "550e8400-e29b-41d4-a716-446655440000": 1}
REQUIRED = ["API_TOKEN", "S3_BUCKET_NAME_2024"]
API_TOKEN=b64decode(raw2)
API_TOKEN=tokens_v2[0],
API_TOKEN=${OTHER_TOKEN2}
TOKEN_ID=550e8400-e29b-41d4-a716-446655440000
docker run -u www-data:www-data shop
docker run --name mysql -p3306:3306 mysql; docker run --name mongo -p 27017:27017 mongo
mysql -u root -p shop; find /var/lib/mysql -name x -print
docker login -u me -p "$PASSWORD"; docker login --password-stdin; aws sso login -p staging
echo "$TOKEN" | docker login --password-stdin && mkdir -p build
the user is identified by the cookie; CREATE USER app IDENTIFIED BY '${DB_PASSWORD}';
Server=db;Password=${DB_PASSWORD};Pwd={password};Password=<password>;Password=$(DbPassword);
url = "Server=db;Password="+password+";" + f"Server=db;Password={config['password']};"
HOME=/home/dev;PWD=/home/dev/shop;SHLVL=1
hf_hub_download_with_a_very_long_descriptive_name(gsk_render_node_get_children_and_their_bounds)
pypi-publish pypi-server secret_manager key-value-store task_3f786850e387550fdab836ed7e6dc881de2
cache-key-3f786850e387550fdab836ed7e6dc881de23001b re_compile_pattern_for_the_names_of_users
each user is identified by email; log in with password 'x' is refused
the machine has no password set
security find-generic-password -s shop -w; 7z x -y a.7z; ssh-keygen -N "" -f id; ssh-keygen -N '' -q
<password>${env.DB_PASSWORD}</password> define('DB_PASSWORD', getenv('DB_PASSWORD'));
https://jira.example/browse?key=SHOP-1234&sig=1 https://x.example/?key=user_profile_settings_panel
Cookie: theme=dark; lang=en
NAME_PAT=foo.*bar GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/key2.json {credentials: "same-origin"}
curl -u "me:$API_TOKEN" https://api.example
curl https://x.example | docker run -i -u 1000:1000 shop
""".strip().splitlines()


@pytest.mark.parametrize("line", ORDINARY)
def test_ordinary_text_stays(line):
    assert mask(line) is line


def test_a_hash_on_the_line_after_a_secrets_name_stays():
    listing = "".join(f"{noise(40, n, '0123456789abcdef')}  API_TOKEN\n" for n in range(5))
    assert mask(listing) is listing


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits, "0123456789abcdef"])
def test_random_values_are_told_from_words(alphabet):
    texts = [f"<password>{noise(32, seed, alphabet)}</password>" for seed in range(1000)]
    assert sum(mask(text) is text for text in texts) <= 10


@pytest.mark.parametrize("punctuation", ["", "!@#$%^&*", string.punctuation.replace(";", "")])
@pytest.mark.parametrize("length", [8, 20])
def test_a_random_password_in_a_connection_string_is_masked_whole(punctuation, length):
    template = "Server=db;User Id=app;Password={};Encrypt=true"
    alphabet = string.ascii_letters + string.digits + punctuation
    masked = [mask(template.format(noise(length, seed, alphabet))) for seed in range(500)]
    # A password such as `$Abcdefg` can't be told from a variable.
    assert sum("Password=[redacted:secret]" not in text for text in masked) <= 2
    assert all(text.partition("secret]")[2] in ("", ";Encrypt=true") for text in masked)


def test_a_token_is_found_where_the_prefilter_splits_a_long_text():
    for offset in range(-5, 2):
        padding = " " * (2**16 + offset)
        assert mask(padding + GITHUB) == padding + "[redacted:github-token]"


@pytest.mark.parametrize(
    "template",
    [
        '{"args": ["serve", "--token", "%s", "--password", "--verbose"]}',
        '{"env": [{"name": "API_TOKEN", "value": "%s"}, {"name": "MODE", "value": "staging2"}]}',
        '{"headers": {"X-Api-Key": ["%s"], "Accept": ["text/plain"]}}',
        '{"headers": {"Authorization": "%s"}}',
        '{"auths": {"registry.example": {"auth": "%s"}}, "auth": "oauth2-client-credentials"}',
        '{"API key": "%s"}',
        '{"smtpPass": "%s"}',
    ],
)
def test_a_json_value_is_masked_by_the_name_beside_it(template):
    assert SecretScrub().data(json.loads(template % VALUE)) == json.loads(
        template % "[redacted:secret]"
    )


def test_certificates_and_public_keys_stay():
    for label in ("CERTIFICATE", "PUBLIC KEY"):
        text = "\n".join(pem(label))
        assert mask(text) is text


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(pem()),
        "\r\n".join(pem("OPENSSH PRIVATE KEY")),
        "\\n".join(pem("PRIVATE KEY")),
        " ".join(pem("PGP PRIVATE KEY BLOCK")),
        "\n+".join(pem()),
        "".join(f"{line}\n{number:6}→" for number, line in enumerate(pem(), 2))[:-8],
        "\nkeys/id_rsa:".join(pem()),
        "\n".join([pem()[0], "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,AB", *pem()[1:4]]),
        "\n".join(pem()[:4]),
        "\n".join(pem()[3:]),
    ],
)
def test_a_private_key_is_masked_however_it_is_quoted_or_cut(text):
    assert mask(f"before: {text}\nafter it") == "before: [redacted:private-key]\nafter it"


def test_a_private_key_in_a_patch_is_masked_line_by_line():
    patch = {"lines": [" context", *(f"+{line}" for line in pem()), " more"]}
    assert SecretScrub().data(patch) == {
        "lines": [" context", *["[redacted:private-key]"] * 9, " more"]
    }


def test_json_is_masked_by_key_and_in_keys():
    value = {
        "env": {"API_TOKEN": "plainword", "MAX_TOKENS": "4096", "GH_TOKEN": GITHUB},
        "headers": [{"Authorization": "Basic c2hvcDpodW50ZXIy"}],
        GITHUB: 1,
    }
    before = json.dumps(value)
    assert SecretScrub().data(value) == {
        "env": {
            "API_TOKEN": "[redacted:secret]",
            "MAX_TOKENS": "4096",
            "GH_TOKEN": "[redacted:github-token]",
        },
        "headers": [{"Authorization": "Basic [redacted:authorization]"}],
        "[redacted:github-token]": 1,
    }
    assert json.dumps(value) == before, "the caller's copy is what a person approves"


def test_a_clean_payload_keeps_its_objects():
    raw = b'{"prompt":  "sort by key, then count each token", "context_tokens": 1.50}'
    value = orjson.loads(raw)
    masked, text = SecretScrub(["ACME-[0-9]+"]).payload(value, raw)
    assert masked is value
    assert text is raw


def test_escapes_hide_no_secret():
    raw = b'{"prompt": "\\u0067\\u0069%s"}' % GITHUB[2:].encode()
    assert (
        SecretScrub().payload(orjson.loads(raw), raw)[1] == b'{"prompt":"[redacted:github-token]"}'
    )


@pytest.mark.slow
@given(st.text(), st.sampled_from(TOKENS), st.sampled_from('\n\t"\\ \x00'), st.text())
def test_a_masked_payload_is_valid_json_without_the_secret(before, token, gap, after):
    value = {"tool_input": {"lines": [f"{before} {gap} {token[1]}{gap}{after}"]}}
    masked, text = SecretScrub().payload(value, json.dumps(value).encode())
    assert json.loads(text) == masked
    assert token[1][-16:].encode() not in text


def test_the_users_patterns_apply_to_all_but_identifiers():
    scrub = SecretScrub([r"(?i)acme-\d+", r"pin (?P<secret>\d{4})", rf"key {GITHUB} of \w+"])
    assert scrub.text(f"ACME-12, pin 1234, key {GITHUB} of bob") == (
        "[redacted:custom], pin [redacted:custom], [redacted:custom]"
    )
    value = {"session_id": "acme-1", "tool_input": {"session_id": "acme-1"}}
    assert scrub.payload(value, orjson.dumps(value))[0] == {
        "session_id": "acme-1",
        "tool_input": {"session_id": "[redacted:custom]"},
    }
