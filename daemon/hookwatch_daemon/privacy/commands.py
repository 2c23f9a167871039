"""Passwords that are given to well-known commands, such as `docker login -p …`, or in SQL."""

from __future__ import annotations

from functools import partial

from hookwatch_daemon.privacy.rule import MaskRule
from hookwatch_daemon.privacy.tokens import pattern_rule

# A quoted or bare argument. It is not the next option, nor Docker's ports in `-p 3306:3306`.
_ARGUMENT = r"""(?:\\?["'])?(?!-|\d+:\d|[\d.]+:\d+:)(?P<secret>
    (?<=')[^'\n]{1,200} | (?<=")(?:[^"\\\n]|\\[^"\n]){1,200} | [^\s"'`\\;|&<>]{1,200} )"""
_REGISTRY_TOOLS = "docker|podman|buildah|skopeo|nerdctl|oras|crane|registry|acr|az|oc|cf"
_password = partial(pattern_rule, "password")


def _after(clues: str, start: str, example: str) -> MaskRule:
    """The password is the argument that comes right after `start`."""
    return _password(clues, f"{start}(?x:{_ARGUMENT})", example)


def _option(clues: str, command: str, option: str, example: str) -> MaskRule:
    """The password follows `option`, which may come after other arguments of `command`."""
    arguments = rf"(?:(?!{command} )[^|;&\n]|(?<=\\)\n){{0,300}}?"
    return _after(clues, f"{command}(?= ){arguments} (?:{option})", example)


COMMAND_RULES = (
    _option("login", f"(?:{_REGISTRY_TOOLS}) login", "-p[ =]?", "docker login -u me -p |hunter2"),
    _option(
        "mysql mariadb",
        r"(?:mysql|mariadb)[a-z-]{0,8}",
        r"-p(?!(?:rint0?|rune|erm|ath|thread)\b)",
        "mysql -u root -p|hunter2",
    ),
    _option("mongo", "mongo[a-z]{0,8}", "-p ", "mongosh -u me -p |hunter2"),
    _option("redis-cli", "redis-cli", "-a |--pass |(?i:auth) ", "redis-cli -a |hunter2"),
    _option("sqlcmd", "sqlcmd", "-P ?", "sqlcmd -U sa -P |hunter2"),
    _option("ldap", "ldap[a-z]{3,8}", "-w ", "ldapsearch -D cn=me -w |hunter2"),
    _option("keytool", "keytool", r"-\w{0,9}pass ", "keytool -list -storepass |hunter2"),
    _option(
        "pass:", "openssl", r"-pass(?:in|out|word)? pass:", "openssl rsa -passin pass:|hunter2"
    ),
    _option("zip", "zip", "-P ", "unzip -P |hunter2"),
    _option("htpasswd", "htpasswd", r"-\w{0,4}b\w{0,4}(?: \S+){1,2} ", "htpasswd -b f me |hunter2"),
    _option("mysqladmin", "mysqladmin", "password ", "mysqladmin password |hunter2"),
    _option("twine", "twine upload", "-p ?", "twine upload -u me -p |hunter2"),
    _option("cqlsh cypher-shell", "(?:cqlsh|cypher-shell)", "-p ", "cqlsh -u me -p |hunter2"),
    _option("mosquitto_ ipmitool", "(?:mosquitto_[ps]ub|ipmitool)", "-P ", "ipmitool -P |hunter2"),
    _option("smbclient", "smbclient", r"-U ?[\w\\.]{1,60}%", "smbclient //nas -U me%|hunter2"),
    _option("lftp", "lftp", r"-u [\w.@-]{1,60},", "lftp -u me,|hunter2"),
    _option("ssh-keygen", "ssh-keygen", "-[NP] ", "ssh-keygen -N |hunter2"),
    _option("openssl", "openssl enc", "-k ", "openssl enc -aes-256-cbc -k |hunter2"),
    _option("7z", "7za? [aelxt]", "-p", "7z a -p|hunter2"),
    _option(
        "-keychain", r"security \w{1,9}-keychain", "-p ", "security unlock-keychain -p |hunter2"
    ),
    _option(
        "-password", r"security add-\w{1,9}-password", "-w ", "security add-a-password -w |hunter2"
    ),
    _option("nmcli", "nmcli", "password ", "nmcli dev wifi connect home password |hunter2"),
    _option("--body", "gh secret set", "--body ", "gh secret set DB --body |hunter2"),
    _after("sshpass", "sshpass -p ?", "sshpass -p |hunter2"),
    _after(
        "rabbitmqctl",
        r"rabbitmqctl (?:add_user|change_password) \S{1,60} ",
        "rabbitmqctl add_user me |hunter2",
    ),
    _after("requirepass", r"requirepass (?=[^\s]{0,60}\d|\\?[\"'])", "requirepass |hunter2"),
    _after("password-stdin", "--password-stdin <<< ?", "--password-stdin <<< |hunter2"),
    _after(
        "securestring",
        r"-SecureString (?:-String )?(?=\\?[\"'])",
        "ConvertTo-SecureString '|hunter2'",
    ),
    _after(
        "machine",
        r"machine \S{1,100}\s{1,20}login \S{1,100}\s{1,20}password ",
        "machine a.example login me password |hunter2",
    ),
    _password(
        "sqlplus oracle:",
        r"(?:sqlplus(?: -\w{1,9})? |jdbc:oracle:\w{1,9}:)\w{1,60}/(?P<secret>[^\s@\"'\\]{1,200})",
        "sqlplus scott/|hunter2@orcl",
    ),
    _password(
        "chpasswd password-stdin sudo",
        rf"(?:echo (?:-n )?|printf (?:[\"']?%s[\"']? )?)(?x:{_ARGUMENT})\\?[\"']? ?\| ?"
        r"(?:sudo -S|(?:sudo )?chpasswd|[^|;\n]{0,200}--password-stdin)",
        "echo |hunter2 || sudo -S true",
    ),
    _password(
        "identified",
        rf"identified(?: with \w{{1,40}})? by (?=\\?[\"'])(?x:{_ARGUMENT})",
        "CREATE USER me IDENTIFIED BY '|hunter2'",
        any_case=True,
    ),
    # Oracle needs no quotes. Only capitals tell that from prose.
    _after(
        "identified", "IDENTIFIED BY (?!PASSWORD |RANDOM |VALUES )(?=\\w)", "IDENTIFIED BY |hunter2"
    ),
    _password(
        "password",
        # The statement must end, or go on with a keyword, unlike "wrong password 'x' for me".
        r"password(?: | ?= ?n| for \S{1,100} = |\()'(?P<secret>[^'\n]{1,200})'"
        r"(?=\)? ?[;\"\\]|[,\n]|$| (?:valid|login|super|create|no|must))",
        "ALTER ROLE me PASSWORD '|hunter2';",
        any_case=True,
    ),
)
