"""Secrets that have a recognisable format, each with an example that the tests check."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from hookwatch_daemon.privacy.rule import MaskRule, SecretSpan, is_placeholder


def pattern_rule(
    kind: str, clues: str, pattern: str, example: str, *, any_case: bool = False
) -> MaskRule:
    """The secret is the pattern's group `secret` if it has one, and else the whole match."""
    # Most rules never run, and compiling them all would slow down each start.
    compiled = cache(lambda: re.compile(pattern.encode()))

    def find(ascii_text: bytes, lowered: bytes) -> Iterator[SecretSpan]:
        group = compiled().groupindex.get("secret", 0)
        for match in compiled().finditer(lowered if any_case else ascii_text):
            start, end = match.span(group)
            harmless = start == end or (group and is_placeholder(ascii_text[start:end]))
            yield SecretSpan(*match.span(), None) if harmless else SecretSpan(start, end, kind)

    return MaskRule(tuple(clues.split()), find, example)


def word_start(literal: str) -> str:
    """`literal` at the start of a word, which may follow an escape or a colour code."""
    escapes = (r"\\[nrtbf]", r"\\u[0-9a-fA-F]{4}", "%[0-9a-fA-F]{2}", r"[\[\d][mK]")
    after_escape = "".join(f"|(?<={escape}{literal})" for escape in escapes)
    return f"{literal}(?:(?<![A-Za-z0-9]{literal}){after_escape})"


EXAMPLE_BODY = "a1B2c3D4e5F6g7H8i9J0"
_HEX = "0123456789abcdef" * 2
_GITLAB = ("pat", "rt", "dt", "ptt", "cbt", "oas", "imt", "soat", "ft", "ffct", "agent")

TOKEN_RULES = (
    pattern_rule(
        "anthropic-key",
        "sk-",
        word_start("sk-ant-") + r"[\w-]{16,}",
        f"sk-|ant-api03-{EXAMPLE_BODY * 4}",
    ),
    pattern_rule(
        "openai-key",
        "sk-",
        word_start("sk-")
        + r"(?:(?:proj|svcacct|admin|None|or-v1)-[\w-]{16}|[A-Za-z0-9]{20})[\w-]*",
        f"sk-|proj-{EXAMPLE_BODY * 3}",
    ),
    pattern_rule(
        "aws-key",
        "akia asia",
        # The secret half has no shape of its own, but a credentials CSV puts it after the id.
        word_start("A") + r"[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"
        r"(?:[,: \t](?![0-9a-f]{40})[A-Za-z0-9/+]{40}(?![\w/+]))?",
        f"AK|IA{EXAMPLE_BODY[:16].upper()}",
    ),
    pattern_rule(
        "github-token",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        r"g(?:h[pousr]_[A-Za-z0-9]{20}|ithub_pat_\w{20})\w*",
        f"gh|p_{(EXAMPLE_BODY * 2)[:36]}",
    ),
    pattern_rule("gitlab-token", "gr1348941", r"GR1348941[\w-]{20,}", f"GR134|8941{EXAMPLE_BODY}"),
    pattern_rule(
        "gitlab-token",
        " ".join(f"gl{kind}-" for kind in _GITLAB),
        word_start("gl") + rf"(?:{'|'.join(_GITLAB)})-[\w-]{{20,}}(?:\.\w\w\.\w{{9}})?",
        f"gl|pat-{EXAMPLE_BODY}",
    ),
    pattern_rule(
        "slack-token",
        "xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- xapp-",
        r"x(?:ox[abcdeprs]-(?![a-z-]{10})|app-(?=\d))[A-Za-z0-9%-]{10,}",
        f"xo|xb-1234567890-1234567890-{EXAMPLE_BODY}",
    ),
    pattern_rule(
        "slack-webhook",
        "ks.slack",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[\w/]{20,})",
        f"https://hooks.slack|.com/services/T0123/B0123/{EXAMPLE_BODY}",
    ),
    pattern_rule(
        "webhook",
        "webhook hooks.zapier",
        r"(?:discord(?:app)?\.com/api/(?:v\d\d?/)?webhooks/\d{1,24}|office\.com/webhook(?:b2)?"
        r"|hooks\.zapier\.com/hooks/catch/\d{1,24})/(?P<secret>[\w@/-]{6,})",
        f"https://discord|.com/api/webhooks/1234567890/{EXAMPLE_BODY * 3}",
    ),
    pattern_rule(
        "telegram-token",
        ":aa",
        r":(?<=\d{8}:)(?P<secret>AA[\w-]{32,})",
        f"https://api.telegram.org/bot1234567890:|AA{EXAMPLE_BODY * 2}",
    ),
    pattern_rule(
        "discord-token",
        # The token starts with the bot's id in base64. Ids since 2022 start with 1, so with "MT".
        "mta mte mti mtm mtq mtu",
        r"MT[\w-]{22,26}\.[\w-]{6}\.[\w-]{27,}",
        f"MT|A{EXAMPLE_BODY}abc.Gabcde.{EXAMPLE_BODY * 2}",
    ),
    pattern_rule(
        "terraform-token",
        ".atlasv1.",
        r"\.atlasv1\.(?P<secret>[\w=-]{60,})",
        f"a1B2c3D4e5F6g7.atlas|v1.{EXAMPLE_BODY * 3}",
    ),
    pattern_rule(
        "azure-secret",
        "q~",
        r"Q~(?<=[\w~.]{3}\dQ~)(?P<secret>[\w~.-]{31,34})",
        f"abc8Q|~{(EXAMPLE_BODY * 2)[:34]}",
    ),
    pattern_rule(
        "stripe-key",
        "k_live_ k_test_ k_prod_ whsec_",
        r"(?:[sr]k_(?:live|test|prod)|whsec)_[A-Za-z0-9]{16,}",
        f"sk_|live_{EXAMPLE_BODY}abcd",
    ),
    pattern_rule(
        "google-key", "aiza", word_start("AIza") + r"[\w-]{30,}", f"AI|za{(EXAMPLE_BODY * 2)[:35]}"
    ),
    pattern_rule("google-key", "gocspx-", r"GOCSPX-[\w-]{20,}", f"GOC|SPX-{EXAMPLE_BODY}abcdefgh"),
    pattern_rule(
        "google-token", "ya29.", r"ya29\.(?:\w\.)?[\w-]{20,}", f"ya|29.{EXAMPLE_BODY * 3}"
    ),
    pattern_rule("google-token", "1//0", r"1//0[\w-]{60,}", f"1/|/0{EXAMPLE_BODY * 5}"),
    pattern_rule(
        "airtable-token",
        "pat",
        word_start("pat") + r"[A-Za-z0-9]{14}\.[0-9a-f]{64}",
        f"pat|{EXAMPLE_BODY[:14]}.{_HEX * 2}",
    ),
    pattern_rule(
        "mailchimp-token",
        " ".join(f"-us{digit}" for digit in range(1, 10)),
        r"[0-9a-f]{32}-us\d\d?(?![A-Za-z0-9])",
        f"{_HEX}|-us14",
    ),
    pattern_rule(
        "mailgun-token", "key-", word_start("key-") + r"[0-9a-z]{32}(?![0-9a-z])", f"key|-{_HEX}"
    ),
    pattern_rule(
        "resend-token",
        "re_",
        word_start("re_") + r"[A-Za-z0-9]{8}_(?![a-z]{24})[A-Za-z0-9]{24}(?![A-Za-z0-9])",
        f"re|_a1B2c3D4_{EXAMPLE_BODY}abcd",
    ),
    pattern_rule(
        "private-key",
        "ls0tls1crudjti",
        # "-----BEGIN " in base64, as Kubernetes stores it, and then a private key's label.
        r"LS0tLS1CRUdJTiB(?:QUklW|SU0EgUFJJ|FQyBQUkl|PUEVOU1NI)[A-Za-z0-9+/]{20,}=*",
        f"LS0tLS1CRUdJTiB|QUklWQVRFIEtFWS0tLS0t{EXAMPLE_BODY}",
    ),
    pattern_rule("npm-token", "npm_", r"npm_[A-Za-z0-9]{36,}", f"np|m_{(EXAMPLE_BODY * 2)[:36]}"),
    pattern_rule(
        "jwt",
        "eyj",
        # The second branch consumes a run that is no JWT, so that it is read only once.
        r"(?P<secret>eyJ[\w-]{8,}+\.(?=e|\.)[\w-]*+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?)|eyJ[\w-]*",
        f"ey|JhbGciOiJIUzI1NiJ9.ey|JzdWIiOiIxIn0.{EXAMPLE_BODY * 2}",
    ),
    pattern_rule(
        "url-password",
        "://",
        r"""://[^\s/:"'\\\[]*+:(?!(?:\d+|port)[/?])(?P<secret>[^\s/"\\]+|[^\s"'\\<>:@]++)@(?=[\w\[${])""",
        "postgres://shop:|hunter2|@db.example/shop",
    ),
    pattern_rule(
        "url-password",
        "://",
        r"://(?P<secret>[A-Za-z0-9]{32,}+)@(?=\w)",
        f"https://{EXAMPLE_BODY}|{EXAMPLE_BODY}@git.example/shop",
    ),
    pattern_rule(
        "url-password",
        "curl ",
        r"curl(?:(?!curl)[^|;\n]|(?<=\\)\n){0,400}? (?:-[uU] ?|--(?:proxy-)?user[ =])"
        r"""["']?[^\s:"']{0,80}:(?P<secret>[^\s"'`\\;]{3,})""",
        "curl -u shop:|hunter2 https://api.example",
    ),
    pattern_rule(
        "url-password",
        "@tcp(",
        r":(?P<secret>[^\s:\"'`]{3,128})(?<!\])@tcp\(",
        "root:|hunter2@tcp(db:3306)/shop",
    ),
    pattern_rule(
        "url-signature",
        "sig= signature= ?key= &key=",
        r"[?&](?:sig|key|(?:x-amz-|x-goog-)?signature)=(?=[\w%+/-]{0,40}\d)"
        r"(?P<secret>[\w%+/-]{24,}=*)",
        f"https://shop.blob.example/c?sig=|{EXAMPLE_BODY * 2}",
        any_case=True,
    ),
    pattern_rule(
        "cookie",
        "cookie: ",
        # Only if one of the values is long, unlike a theme or a language.
        r"cookie: (?P<secret>(?:[\w.-]{1,60}=[^\s;\"'\\]{0,19}; ){0,20}"
        r"[\w.-]{1,60}=[\w%.+/:=-]{20}[^\r\n\"'`\\]*)",
        f"Cookie: session=|{EXAMPLE_BODY}",
        any_case=True,
    ),
    pattern_rule(
        "bearer-token",
        "bearer",
        # A short run of letters is prose: "bearer authentication".
        r"bearer(?:[ \t]{1,4}|%20)(?=[a-z_.~+/-]{0,19}\d|[\w.~+/-]{20})"
        r"(?P<secret>[\w~+/-][\w.~+/|:-]{6,}[\w~+/-]=*)",
        f"Bearer |{EXAMPLE_BODY}",
        any_case=True,
    ),
    pattern_rule(
        "authorization",
        "authoriz",
        r"""authorization\\{0,7}["']?\]?[ \t]{0,8}(?:=>|[:=,])[ \t]{0,8}\\{0,7}["'`]?"""
        r"(?:bearer|basic|token|bot|apikey) {1,4}"
        r"(?!(?:token|auth|authentication|header|credentials)\b(?![.~+/-]\w))"
        r"(?P<secret>[\w~+/-][\w.~+/|:-]{2,}[\w~+/-]=*)",
        "Authorization: Basic |c2hvcDpodW50ZXIy",
        any_case=True,
    ),
)
