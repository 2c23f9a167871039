"""Made-up secrets, put together here so that no file holds one whole."""

import random
import string


def noise(length, seed, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def pem(label="RSA PRIVATE KEY"):
    lines = [noise(64, f"pem{line}") for line in range(6)] + ["Zm9vYmFy=="]
    return [f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"]


CAPITALS = string.ascii_uppercase + "234567"
# Kind, the prefix that tells it, and the rest.
_SHAPES = [
    ("anthropic-key", "sk-ant-", "api03-" + noise(40, 1) + "_-" + noise(51, 2) + "AA"),
    ("anthropic-key", "sk-ant-", "oat01-" + noise(95, 3)),
    ("openai-key", "sk-", noise(48, 4)),
    ("openai-key", "sk-proj-", noise(30, 5) + "_" + noise(90, 6)),
    ("aws-key", "AKIA", noise(16, 7, CAPITALS)),
    ("aws-key", "ASIA", noise(16, 8, CAPITALS)),
    ("github-token", "ghp_", noise(36, 9)),
    ("github-token", "ghs_", noise(36, 10)),
    ("github-token", "github_pat_", noise(22, 11) + "_" + noise(59, 12)),
    ("gitlab-token", "glpat-", noise(20, 13)),
    ("gitlab-token", "glrt-", noise(27, 14) + ".01." + noise(9, 15)),
    ("slack-token", "xoxb-", "1234567890-1234567890123-" + noise(24, 16)),
    ("slack-token", "xapp-", "1-A0123456789-1234567890123-" + noise(64, 17)),
    ("stripe-key", "sk_live_", noise(24, 18)),
    ("stripe-key", "rk_test_", noise(99, 19)),
    ("stripe-key", "whsec_", noise(32, 20)),
    ("google-key", "AIza", noise(35, 21)),
    ("google-key", "GOCSPX-", noise(28, 22)),
    ("google-token", "ya29.", noise(120, 23)),
    ("npm-token", "npm_", noise(36, 24)),
    ("huggingface-token", "hf_", noise(34, 28, string.ascii_letters)),
    ("pypi-token", "pypi-", "AgEIcHlwaS5vcmc" + noise(60, 29) + "-_" + noise(90, 30)),
    ("groq-token", "gsk_", noise(52, 31)),
    ("docker-token", "dckr_pat_", noise(12, 32) + "-" + noise(14, 33)),
    ("sendgrid-token", "SG.", noise(22, 34) + "." + noise(43, 35)),
    ("digitalocean-token", "dop_v1_", noise(64, 36, "0123456789abcdef")),
    ("sentry-token", "sntrys_", "eyJ" + noise(90, 37) + "=_" + noise(43, 38)),
    ("vault-token", "hvs.", noise(95, 39)),
    ("discord-token", "MTI", noise(23, 40) + ".G" + noise(5, 41) + "." + noise(38, 42)),
    ("gitlab-token", "GR1348941", noise(20, 46)),
    ("google-token", "1//0", noise(100, 47)),
    ("airtable-token", "pat", noise(14, 48) + "." + noise(64, 49, "0123456789abcdef")),
    ("mailchimp-token", "", noise(32, 50, "0123456789abcdef") + "-us14"),
    ("resend-token", "re_", noise(8, 51) + "_" + noise(24, 52)),
    ("jwt", "eyJ", noise(33, 25) + ".eyJ" + noise(70, 26) + "." + noise(43, 27)),
]
TOKENS = [(kind, prefix + rest) for kind, prefix, rest in _SHAPES]
