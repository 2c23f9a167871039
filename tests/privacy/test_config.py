import json
import re
from dataclasses import asdict
from pathlib import Path

import pytest

from hookwatch.home.config import SECTIONS, Config, ConfigError, Price, load_config, parse_config

FULL = """\
# Café notes
[privacy]
exclude = ["~/clients/acme/", "**/secret-*"]
metadata_only = ["/srv/work"]
patterns = ['\\bACME-\\d+']

[retention]
days = 90

[prices."house-model-1.5"]
input = 2
output = 10.0
cache_read = 0.5

[loops]
max_blocks = 20

[alerts]
command = "curl -H 'Authorization: Bearer abc123def456' localhost"
urls = ["tgram://123456:hunter2/42", "ntfy://hidden-topic"]
kinds = ["prompt"]

[sql]
max_rows = 1e6
"""


def test_no_file_gives_the_defaults(sandbox):
    assert load_config(sandbox.home) == Config()


@pytest.mark.parametrize("saved", [FULL, "\ufeff" + FULL.replace("\n", "\r\n"), FULL.rstrip()])
def test_every_section_is_read(sandbox, saved):
    sandbox.write_config(saved)
    config = load_config(sandbox.home)
    assert config.privacy.exclude == ("~/clients/acme/", "**/secret-*")
    assert config.privacy.metadata_only == ("/srv/work",)
    assert config.privacy.patterns == (r"\bACME-\d+",)
    assert config.retention.days == 90
    assert config.prices == {"house-model-1.5": Price(2, 10, 2.5, 4, 0.5)}
    assert (config.loops.max_blocks, config.loops.max_cost_usd) == (20, None)
    assert config.alerts.kinds == ("prompt",)
    assert repr(config.sql.max_rows) == "1000000"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[privacy]\nexclued = []", "unknown key privacy.exclued; did you mean exclude?"),
        ("[Privacy]\nexclude = []", "unknown section [Privacy]; did you mean privacy?"),
        ("exclude = []", "exclude belongs under [privacy]"),
        ("[alerts]\nexclude = []", "unknown key alerts.exclude; exclude belongs under [privacy]"),
        ("[privacy]\nmetadata-only = true", "did you mean metadata_only?"),
        ("[zzz]", "the choices are privacy, retention"),
        ("[[privacy]]", "privacy must be a section"),
        ('[privacy]\nexclude = "/a"', "privacy.exclude must be a list"),
        ('[privacy]\nexclude = ["/a", 3]', "privacy.exclude, item 2, must be text"),
        ('[privacy]\nexclude = ["acme"]', 'item 1, must start with "/"'),
        ('[privacy]\nexclude = ["~no-such-user/a"]', 'item 1, must start with "/"'),
        ('[privacy]\nexclude = ["/home/$USER/a"]', "no variable"),
        ('[privacy]\nexclude = ["~/a, ~/b"]', "must be one folder"),
        ('[privacy]\nexclude = ["~/clients/{acme,bolt}"]', "{a,b} is no glob"),
        ('[privacy]\nmetadata_only = "true"', "true, false or a list of folders"),
        ("[privacy]\npatterns = ['(a']", "privacy.patterns, item 1, is not a regular expression"),
        ("[privacy]\npatterns = ['a*']", "matches empty text"),
        ('[privacy]\npatterns = ["\\bword"]', "use single quotes"),
        ('[privacy]\npatterns = ["\\d+"]', "(at line 2, column 16); put text that has a backslash"),
        ("[privacy]\nexclude = [“/a”]", "use straight quotes"),
        ('[privacy]\nexclude = ["/a"\n', "at line 2, where the file ends"),
        ("[privacy]\nexclude = []\nexclude = []\n", "line 3"),
        ("[retention]\ndays =\xa03", "(at line 2, column 7); there is a no-break"),
        ("```toml\n[retention]\n```", "remove the Markdown fence"),
        ("[retention]\ndays = 0", "retention.days must be a whole number from 1"),
        ("[retention]\ndays = true", "retention.days must be a whole number, not true"),
        ("[sql]\ntimeout_s = nan", "sql.timeout_s must be a number from"),
        ("[prices.x]\ninput = 1", 'prices."x".output is missing'),
        ("[prices.gpt-4.1]\ninput = 1", '[prices."gpt-4.1"]'),
        ('[alerts]\nkinds = ["loops"]', "did you mean loop?"),
        ('[alerts]\nurls = ["hunter2"]', "alerts.urls, item 1, must be an apprise URL"),
    ],
)
def test_a_mistake_is_named(sandbox, text, message):
    sandbox.write_config(text)
    with pytest.raises(ConfigError) as raised:
        load_config(sandbox.home)
    assert str(raised.value).startswith(f"{sandbox.home.config}: ")
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.slow
def test_a_folder_that_may_be_misspelt_is_warned_of(sandbox):
    sandbox.write_config(
        '[privacy]\nexclude = ["~/shop", "~/sh*", "**/vault", "~/shpo"]\nmetadata_only = ["~/x*"]'
    )
    assert sandbox.run("config").stderr.splitlines() == [
        'warning: privacy.exclude has "~/shpo", which matches no folder on this machine',
        'warning: privacy.metadata_only has "~/x*", which matches no folder on this machine',
    ]


def test_a_file_that_cannot_be_read_is_not_taken_for_no_file(sandbox):
    sandbox.home.create()
    sandbox.home.config.symlink_to(sandbox.root / "unmounted.toml")
    with pytest.raises(ConfigError, match="No such file"):
        load_config(sandbox.home)
    sandbox.home.config.write_text(FULL, "utf-16")
    with pytest.raises(ConfigError, match="line 1 is not UTF-8"):
        load_config(sandbox.home)


@pytest.mark.slow
def test_the_command_shows_values_and_origins_but_no_credentials(sandbox):
    sandbox.write_config(FULL)
    env = {"CLAUDE_CONFIG_DIR": str(sandbox.root / "client")}
    plain, as_json = (sandbox.run("config", *more, env=env).stdout for more in ([], ["--json"]))
    shown = {name: (row["value"], row["source"]) for name, row in json.loads(as_json).items()}
    assert shown["home"] == (str(sandbox.home.root), "default")
    assert shown["client_folder"] == (env["CLAUDE_CONFIG_DIR"], "CLAUDE_CONFIG_DIR")
    assert shown["retention.days"] == (90, "config.toml")
    assert shown["loops.max_cost_usd"] == (None, "default")
    assert shown['prices."house-model-1.5".cache_write_1h'] == (4, "the input price")
    assert "retention.days = 90 # config.toml" in " ".join(plain.split())
    for credential in ("hunter2", "hidden-topic", "abc123def456"):
        assert credential not in plain + as_json
    assert not sandbox.daemons()


@pytest.mark.slow
def test_the_command_fails_on_a_mistake(sandbox):
    sandbox.write_config("[retention]\nday = 3")
    done = sandbox.run("config", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "did you mean days?" in done.stderr


def test_the_manual_has_every_key_with_its_default():
    manual = (Path(__file__).parents[2] / "docs" / "config.md").read_text()
    for name, section in SECTIONS.items():
        for key, default in asdict(section()).items():
            written = "not set" if default is None else f"`{json.dumps(default)}`"
            assert f"| `{name}.{key}` | {'all' if key == 'kinds' else written} |" in manual
    (example,) = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert parse_config(example).retention.days == 90
