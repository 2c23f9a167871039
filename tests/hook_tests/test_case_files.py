"""A case file gives the same cases however it was saved, and a mistake names its line."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hookwatch_doctor.testing.cases import read_cases
from hookwatch_doctor.testing.payloads import overlay
from hookwatch_doctor.testing.saving import case_inputs
from hookwatch_doctor.testing.yaml_values import CaseFileError, as_yaml
from tests.doctor.project import hooks, write_settings
from tests.hook_tests.support import run_tests, write_cases

HEAD = "- name: café\n  event: PreToolUse\n"
CASE = HEAD + "  input: {tool_input: {command: ls}}\n  expect: {decision: deny}\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.fixture
def read(tmp_path):
    def cases(content):
        path = tmp_path / "cases.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_cases(path)

    return cases


@pytest.mark.parametrize(
    "content",
    [
        CASE.encode("utf-8-sig"),
        CASE.encode("utf-16"),
        CASE.replace("\n", "\r\n"),
        CASE.replace("\n", "  \n\n").rstrip(),
        f"---\n# a comment\n{CASE}---\n",
        CASE + "  env:\n  files:\n",
        "- <<: {name: café, event: Stop}\n" + CASE.partition("\n")[2],
    ],
)
def test_an_ordinary_file_gives_the_same_case(read, content):
    [case] = read(content)
    assert (case.name, case.event, case.expect.decision) == ("café", "PreToolUse", "deny")
    assert case.payload["tool_input"]["command"] == "ls"


@pytest.mark.parametrize("text", ["no", "on", "true", "007", "1.10", "1e3", "12:30", "2026-03-01"])
def test_a_scalar_stays_as_typed_where_text_is_expected(read, text):
    [case] = read(
        f"- {{name: {text}, event: PreToolUse, env: {{A: {text}}}, files: {{{text}: {text}}},\n"
        f"   input: {{tool_input: {{command: {text}, description: {text}}}}},\n"
        f"   expect: {{reason_contains: {text}}}}}"
    )
    assert (case.name, case.env, case.files) == (text, {"A": text}, {text: text})
    assert case.payload["tool_input"] == {"command": text, "description": text}
    assert case.expect.reason_contains == [text]


@pytest.mark.slow
@given(st.text())
@example("1e3")
@example("tRuE")
@example("<<")
@example("a\x85b\u2028 \n c")
def test_saved_text_is_read_back_unchanged(read, text):
    extra = {"tool_input": {"any": text, text + "_": [text]}}
    [case] = read(as_yaml([{"name": text, "event": "Stop", "extra_input": extra, "expect": {}}]))
    assert (case.name, case.payload["tool_input"]) == (text, extra["tool_input"])


def test_a_tools_response_is_typed_like_the_real_one(read):
    [case] = read(
        "- {name: a, event: PostToolUse, input: {tool_response: {stdout: 5}}, expect: {}}"
    )
    assert case.payload["tool_response"] == {"stdout": "5"}


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_name": "Edit", "tool_response": {"originalFile": None}},
        {"tool_name": "Edit", "tool_input": {"old_string": None, "replace_all": "false"}},
        {"tool_name": "Agent", "tool_response": {"content": "text"}},
        {"tool_name": "Bash", "model": {"id": "a"}, "effort": "high"},
    ],
)
def test_a_recorded_value_of_an_unusual_type_is_saved_readably(read, fields):
    saved = case_inputs("PostToolUse", fields, "/shop")
    [case] = read(as_yaml([{"name": "a", "event": "PostToolUse", **saved, "expect": {}}]))
    assert overlay(case.payload, fields) == case.payload


def test_other_values_are_typed_as_in_json(read):
    stop, tool = read(
        "- {name: a, event: Stop, input: {stop_hook_active: yes}, expect: {}}\n"
        "- name: b\n  event: PreToolUse\n  expect: {}\n  input:\n    tool_name: mcp__a__b\n"
        "    tool_input: {on: no, n: 5, q: '5', t: true, z: null, d: 2026-03-01, o: 010}"
    )
    assert stop.payload["stop_hook_active"] is True
    assert tool.payload["tool_input"] == {
        "on": "no",
        "n": 5,
        "q": "5",
        "t": True,
        "z": None,
        "d": "2026-03-01",
        "o": "010",
    }


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (CASE + "  expcet: {}", 5, "unknown key `expcet` in a case; did you mean `expect`?"),
        (HEAD + "  expect:\n    desicion: deny", 4, "did you mean `decision`?"),
        (CASE.replace("tool_input", "toolInput"), 3, "did you mean `tool_input`?"),
        (CASE.replace("command", "cmd"), 3, "unknown key `cmd`"),
        (CASE.replace("ls", "echo a, b"), 3, "unknown key `b`"),
        (CASE.replace("command", "file_path"), 3, "for another tool, set `tool_name`"),
        (CASE.replace("{tool_input: {command: ls}}", "{command: ls}"), 3, "under `tool_input`"),
        (CASE + "  expect: {}", 5, "`expect` is given twice; the first is on line 4"),
        (CASE + CASE.replace("- ", "  "), 5, "`name` is given twice"),
        (CASE + HEAD, 5, "no `expect`"),
        (CASE.replace("PreToolUse", "preToolUse"), 2, "did you mean PreToolUse?"),
        (CASE.replace("deny", "no"), 4, "can't be 'no'"),
        (CASE.replace("deny", "block"), 4, "a refusal on PreToolUse is `deny`"),
        (CASE.replace("decision: deny", "reason_contains: "), 4, "has no value"),
        (CASE.replace("decision: deny", "reason_contains: ''"), 4, "would match anything"),
        (CASE.replace("decision: deny", "max_seconds: 2s"), 4, "must be a number"),
        (CASE.replace("ls", "[ls]"), 3, "must be text"),
        (CASE.replace("ls", "!ls x"), 3, "must be in quotes"),
        (CASE + "  extra_input: {cwd: 5}", 5, "belongs under `input`"),
        (CASE + "  files: {../x: a}", 5, "inside the case's temporary folder"),
        (CASE + "  files: {x: {from: gone}}", 5, "there is no file"),
        (CASE.replace("  event", "\tevent"), 2, "spaces, not tabs"),
        (CASE.replace("name: ", "name:\xa0"), 2, "non-breaking space"),
        (f"```yaml\n{CASE}```", 1, "Remove the ```"),
        (CASE.replace("café", "a: b"), 1, "invalid YAML"),
        (CASE.replace("ls", "*gone"), 3, "invalid YAML"),
        (("\n" + CASE).encode("latin-1"), 2, "save it as UTF-8"),
        ("name: a\nevent: Stop", 1, "must be a list"),
        ("- just text", 1, "must be a mapping"),
        pytest.param("[" * 150 + "]" * 150, 1, "over the limit", id="deep"),
        pytest.param("- &a [*a]", 1, "over the limit", id="cycle"),
        pytest.param(BOMB, 16, "over the limit", id="aliases"),
    ],
)
def test_a_mistake_names_its_line(read, content, line, words):
    with pytest.raises(CaseFileError) as raised:
        read(content)
    assert f"cases.yaml:{line}: " in str(raised.value)
    assert words in str(raised.value)


def test_no_hook_runs_while_any_file_has_a_mistake(sandbox):
    write_settings(sandbox, hooks(command="touch ran"))
    for name, text in (("a.yaml", CASE), ("b.yml", HEAD), ("c.YAML", "- x"), ("._d.yaml", "\0")):
        write_cases(sandbox.project, text, name)
    done = run_tests(sandbox.project)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (1, "", 2)
    assert not (sandbox.project / "ran").exists()


@pytest.mark.parametrize("text", ["", "\n", "# later\n", "[]"])
def test_an_empty_file_is_named_and_is_no_case(sandbox, text):
    write_cases(sandbox.project, text)
    done = run_tests(sandbox.project)
    assert (done.exit_code, "cases.yaml has no cases" in done.stderr) == (1, True)
