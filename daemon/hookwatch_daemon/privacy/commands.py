"""Passwords that are given to well-known commands, such as `docker login -p …`, or in SQL."""

from __future__ import annotations

from hookwatch_daemon.privacy.rule import MaskRule
from hookwatch_daemon.privacy.tokens import pattern_rule

# A quoted or bare argument. It is not the next option, nor Docker's ports in `-p 3306:3306`.
_ARGUMENT = r"""(?:\\?["'])?(?!-|\d+:\d|[\d.]+:\d+:)(?P<secret>
    (?<=')[^'\n]{1,200} | (?<=")(?:[^"\\\n]|\\[^"\n]){1,200} | [^\s"'`\\;|&<>]{1,200} )"""
_REGISTRY_TOOLS = "docker|podman|buildah|skopeo|nerdctl|oras|crane|registry|acr|az|oc|cf"


def _option(clues: str, command: str, option: str, example: str) -> MaskRule:
    """The password follows `option`, which may come after other arguments of `command`."""
    arguments = rf"(?:(?!{command} )[^|;&\n]|(?<=\\)\n){{0,300}}?"
    pattern = rf"{command}(?= ){arguments} (?:{option})(?x:{_ARGUMENT})"
    return pattern_rule("password", clues, pattern, example)


COMMAND_RULES = (
    _option("login", f"(?:{_REGISTRY_TOOLS}) login", "-p[ =]?", "docker login -u me -p |hunter2"),
    _option(
        "mysql mariadb",
        r"(?:mysql|mariadb)[a-z-]{0,8}",
        r"-p(?!(?:rint0?|rune|erm|ath|thread)\b)",
        "mysql -u root -p|hunter2",
    ),
    _option("mongo", "mongo[a-z]{0,8}", "-p ", "mongosh -u me -p |hunter2"),
    _option("redis-cli", "redis-cli", "-a |--pass ", "redis-cli -a |hunter2"),
    _option("sqlcmd", "sqlcmd", "-P ?", "sqlcmd -U sa -P |hunter2"),
    _option("ldap", "ldap[a-z]{3,8}", "-w ", "ldapsearch -D cn=me -w |hunter2"),
    _option("keytool", "keytool", r"-\w{0,9}pass ", "keytool -list -storepass |hunter2"),
    _option(
        "pass:", "openssl", r"-pass(?:in|out|word)? pass:", "openssl rsa -passin pass:|hunter2"
    ),
    _option("zip", "zip", "-P ", "unzip -P |hunter2"),
    _option("htpasswd", "htpasswd", r"-\w{0,4}b\w{0,4}(?: \S+){1,2} ", "htpasswd -b f me |hunter2"),
    pattern_rule("password", "sshpass", f"sshpass -p ?(?x:{_ARGUMENT})", "sshpass -p |hunter2"),
    pattern_rule(
        "password",
        "chpasswd password-stdin sudo",
        rf"echo (?:-n )?(?x:{_ARGUMENT})\\?[\"']? ?\| ?"
        r"(?:sudo -S|(?:sudo )?chpasswd|[^|;\n]{0,200}--password-stdin)",
        "echo |hunter2 || sudo -S true",
    ),
    pattern_rule(
        "password",
        "identified",
        rf"identified(?: with \w{{1,40}})? by (?=\\?[\"'])(?x:{_ARGUMENT})",
        "CREATE USER me IDENTIFIED BY '|hunter2'",
        any_case=True,
    ),
    pattern_rule(
        "password",
        "password",
        # The statement must end, or go on with a keyword, unlike "wrong password 'x' for me".
        r"password '(?P<secret>[^'\n]{1,200})'(?= ?[;\"\\]| (?:valid|login|super|create|no))",
        "ALTER ROLE me PASSWORD '|hunter2';",
        any_case=True,
    ),
)
