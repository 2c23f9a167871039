"""Shell text as a flat list of commands, each with the context that it runs in. Nothing is run."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Literal, TypeAlias

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
# In `Word.template`, marks a part that is only known at run time: `echo $x` is "echo " + COMPUTED.
COMPUTED = "\ufffc"
_MAX_DEPTH = 120
_REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_redirect")
_SEQUENCES = ("program", "compound_statement", "subshell", "do_group")
# After `||`, these turn a failure into a success without acting on it.
_SUCCEEDS = re.compile(r"true|:|exit 0|(echo|printf) [^{]*")
_LOOPS = ("for_statement", "c_style_for_statement", "while_statement")
# Under `set -e`, it is the commands inside these that end the script.
_BRANCHING = ("if_statement", "case_statement", "compound_statement", *_LOOPS)


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    quoted: bool


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    quoted: bool
    # What follows the name in braces, such as `:-default`.
    suffix: str = ""


@dataclass(frozen=True, slots=True)
class Computed:
    source: str


Part: TypeAlias = Text | Variable | Computed


@dataclass(frozen=True, slots=True)
class Word:
    source: str
    parts: tuple[Part, ...]

    @property
    def template(self) -> str:
        return "".join(part.text if isinstance(part, Text) else COMPUTED for part in self.parts)


Stream: TypeAlias = Literal["stdout", "stderr", "elsewhere"]


@dataclass(frozen=True, slots=True)
class Status:
    """What becomes of a command's exit code."""

    # `exits`: the script exits with it. `tested`: `if`, `||` or `$?` reads it.
    use: Literal["exits", "tested", "unused"] = "exits"
    # The text that puts another exit code in its place first, such as `| tail` or `|| true`.
    replaced_by: str = ""

    @property
    def ends_script(self) -> bool:
        return self.use == "exits" and not self.replaced_by

    @property
    def is_lost(self) -> bool:
        return self.use == "unused" or bool(self.replaced_by)

    def within(self, outer: Status) -> Status:
        """The status inside a function or script, given that of the command which calls it."""
        if self.use != "exits":
            return self
        return Status(outer.use, self.replaced_by or outer.replaced_by)


@dataclass(frozen=True, slots=True)
class Context:
    # The ids of the enclosing branches, outermost first. A command in block (3, 7) runs after the
    # earlier commands in (), (3,) and (3, 7), but need not run after those in (3, 5).
    block: tuple[int, ...] = ()
    # The source text of those branches' conditions, in the same order.
    conditions: tuple[str, ...] = ()
    function: str | None = None
    stdin: Word | Command | Literal["inherited", "file"] = "inherited"
    stdout: Stream = "stdout"
    stderr: Stream = "stderr"
    substituted: bool = False
    status: Status = Status()
    # The status of the enclosing `( … )` or part of a pipe, which is all that an `exit` ends.
    subshell: Status = Status()

    def within(self, outer: Context) -> Context:
        """The context inside a function or script, given that of the command which calls it."""
        streams: dict[Stream, Stream] = {"stdout": outer.stdout, "stderr": outer.stderr}
        return replace(
            self,
            block=outer.block + self.block,
            conditions=outer.conditions + self.conditions,
            stdin=outer.stdin if self.stdin == "inherited" else self.stdin,
            stdout=streams.get(self.stdout, "elsewhere"),
            stderr=streams.get(self.stderr, "elsewhere"),
            substituted=self.substituted or outer.substituted,
            status=self.status.within(outer.status),
            subshell=self.subshell.within(outer.subshell),
        )


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[Word, ...]
    source: str
    context: Context

    @property
    def argv(self) -> list[str]:
        return [word.template for word in self.words]

    @property
    def name(self) -> str:
        return self.words[0].template


@dataclass(slots=True)
class Shell:
    text: str
    commands: list[Command] = field(default_factory=list)
    # A value is None where it isn't a plain word, as after `read` or `for`.
    assignments: dict[str, list[Word | None]] = field(default_factory=lambda: defaultdict(list))
    variables: list[tuple[Variable, Context]] = field(default_factory=list)
    # The tree-sitter node types in the text, such as `for_statement`, and `[[` or `&>` if used.
    constructs: set[str] = field(default_factory=set)
    # The commands, and among them each test such as `[ -f x ]` as a command of one word.
    statements: list[Command] = field(default_factory=list)
    broken: bool = False

    def saved_in(self, command: Command) -> str | None:
        """The variable in `name=$(command)`, if it never holds anything else."""
        for name, values in self.assignments.items():
            if len(values) == 1 and values[0] and command.source in values[0].source:
                return name
        return None


def parse_shell(source: str) -> Shell:
    root = Parser(_BASH).parse(source.encode(errors="replace")).root_node
    walker = _Walker(Shell(source, broken=root.has_error))
    walker.walk(root, Context())
    return walker.shell


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class _Walker:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self._depth = 0
        self._errexit = bool(re.search(r"\bset -[a-z]*e|errexit|\A#!.* -e", shell.text))
        self._pipefail = bool(re.search("pipefail|PIPESTATUS", shell.text))

    def walk(self, node: Node, at: Context, redirects: tuple[Node, ...] = ()) -> None:
        if self._depth > _MAX_DEPTH:
            self.shell.broken = True
            return
        self._depth += 1
        self.shell.constructs.add(node.type)
        if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
            own = (child for child in node.named_children if child.type in _REDIRECTS)
            self.walk(body, at, (*own, *redirects))
        elif node.type in ("list", "pipeline"):
            self._chain(node, at, redirects)
        elif node.type == "command":
            self._command(node, at, redirects)
        else:
            self._compound(node, self._redirect(redirects, at))
        self._depth -= 1

    def _sequence(self, nodes: list[Node], at: Context) -> None:
        """Statements that run one after the other. Only the last gives the exit code."""
        statements = [node for node in nodes if node.type != "comment"]
        for node, following in zip_longest(statements, statements[1:]):
            next_line = _text(following).partition("\n")[0]
            if node.next_sibling and node.next_sibling.type == "&":
                status = Status("unused", "&")
            elif following is None and at.status.use != "unused":
                status = at.status
            elif next_line in ("exit", "exit $?"):
                status = Status()
            elif "$?" in next_line or "PIPESTATUS" in next_line:
                status = Status("tested")
            elif self._errexit and _body(node).type not in _BRANCHING and not _is_and_list(node):
                status = at.status if at.status.use == "tested" else Status()
            else:
                status = at.status if following is None else Status("unused")
            self.walk(node, replace(at, status=status))
            if re.match(r"exec +[\d&]?[<>]", _text(node)) and self.shell.commands:
                # `exec >log` redirects all that follows.
                now = self.shell.commands[-1].context
                at = replace(at, stdin=now.stdin, stdout=now.stdout, stderr=now.stderr)

    def _chain(self, node: Node, at: Context, redirects: tuple[Node, ...]) -> None:
        """In `a && b >f`, tree-sitter attaches `>f` to the whole list, but it applies only to b."""
        *earlier, last = [child for child in node.named_children if child.type != "comment"]
        otherwise = any(child.type == "||" for child in node.children)
        for child in earlier:
            if node.type == "pipeline":
                known = len(self.shell.commands)
                status = replace(at.status, replaced_by=f"| {_text(last)}")
                status = at.status if self._pipefail else status
                self.walk(child, replace(at, stdout="elsewhere", status=status, subshell=status))
                fed = self.shell.commands[known:]
                at = replace(at, stdin=fed[-1] if fed else "file", subshell=at.status)
            else:
                status = at.status
                if otherwise and _SUCCEEDS.fullmatch(_text(last)):
                    status = replace(status, replaced_by=f"|| {_text(last)}")
                elif otherwise or (status.use == "unused" and "exit" in _text(last)):
                    status = Status("tested")
                self.walk(child, replace(at, status=status))
                if not otherwise and re.fullmatch(r"(echo|printf) (>&|[^|&])*", _text(child)):
                    continue  # It succeeds, so what follows its `&&` is no branch.
                # `a && b && c` is one branch, so that c follows b.
                joined = _is_and_list(child) and not otherwise
                test = _body(child).named_children[0] if joined else child
                at = _branch(at, test.end_byte if joined else child.end_byte, _text(child))
        self.walk(last, at, redirects)

    def _command(self, node: Node, at: Context, redirects: tuple[Node, ...]) -> None:
        own = tuple(child for child in node.named_children if child.type in _REDIRECTS)
        words = []
        # The exit code of a `$(…)` among its words is not the command's.
        inner = replace(at, status=Status("unused"))
        for child in node.named_children:
            if child.type == "variable_assignment":
                self.walk(child, at)
            elif child.type not in (*_REDIRECTS, "comment"):
                words.append(self._word(child, inner))
        # In `echo >&2 text`, tree-sitter parses `text` as a second redirect target.
        for redirect in (*own, *redirects):
            extra = redirect.children_by_field_name("destination")[1:]
            words += [self._word(child, inner) for child in extra]
        context = self._redirect((*own, *redirects), at)
        if words[1:] and words[0].template == "exec":
            context = replace(context, status=context.subshell)
        if words:
            command = Command(tuple(words), _text(node), context)
            self.shell.commands.append(command)
            self.shell.statements.append(command)
            if command.name in ("read", "mapfile", "readarray", "getopts", "printf"):
                for name in filter(str.isidentifier, command.argv[1:]):
                    self.shell.assignments[name].append(None)
            elif command.argv[:2] == ["set", "--"]:
                self.shell.assignments["1"].append(None)

    def _compound(self, node: Node, at: Context) -> None:
        kind = node.type
        if kind == "variable_assignment":
            value = node.child_by_field_name("value")
            word = self._word(value, at) if value else None
            self.shell.assignments[_text(node.child_by_field_name("name"))].append(word)
        elif kind in ("simple_expansion", "expansion", "command_substitution"):
            self._parts(node, at, quoted=False)
        elif kind in ("if_statement", "elif_clause"):
            self._conditional(node, at)
        elif kind == "test_command" or _text(node).startswith("(("):
            self.shell.constructs.add(node.children[0].type)
            word = Word(_text(node), (Computed(_text(node)),))
            self.shell.statements.append(Command((word,), _text(node), at))
            for child in node.named_children:
                self.walk(child, replace(at, status=Status("tested")))
        elif kind in (*_SEQUENCES, "else_clause", "case_item"):
            self._sequence(node.named_children, self._inside(node, at))
        else:
            at = self._inside(node, at)
            for child in node.named_children:
                is_test = child in node.children_by_field_name("condition")
                self.walk(child, replace(at, status=Status("tested")) if is_test else at)

    def _inside(self, node: Node, at: Context) -> Context:
        """The context of the node's children. Also notes the variables that the node declares."""
        kind = node.type
        if kind == "for_statement":
            self.shell.assignments[_text(node.child_by_field_name("variable"))].append(None)
        if kind == "function_definition":
            body = Context(function=_text(node.child_by_field_name("name")))
            return self._redirect(tuple(node.children_by_field_name("redirect")), body)
        if kind == "case_item" and node.parent:
            subject, pattern = (n.child_by_field_name("value") for n in (node.parent, node))
            return _branch(at, node.start_byte, f"case {_text(subject)} in {_text(pattern)}")
        if kind in ("else_clause", *_LOOPS):
            return _branch(at, node.start_byte, "")
        if kind == "negated_command":
            return replace(at, status=replace(at.status, use="tested"))
        if kind == "subshell":
            return replace(at, subshell=at.status)
        if kind == "declaration_command":
            self.shell.constructs.add(keyword := node.children[0].type)
            for bare in (n for n in node.named_children if n.type == "variable_name"):
                self.shell.assignments.setdefault(_text(bare), [])
            return replace(at, status=replace(at.status, replaced_by=keyword))
        return at

    def _conditional(self, node: Node, at: Context) -> None:
        if node.type == "elif_clause":
            at = _branch(at, node.start_byte, "")
        then = next((child for child in node.children if child.type == "then"), node)
        others = [n for n in node.named_children if n.type in ("elif_clause", "else_clause")]
        own = [child for child in node.named_children if child not in others]
        tests = [child for child in own if child.start_byte < then.start_byte]
        self._sequence(tests, replace(at, status=Status("tested")))
        inside = _branch(at, then.start_byte, "".join(map(_text, tests)))
        self._sequence(own[len(tests) :], inside)
        for child in others:
            self.walk(child, at)

    def _redirect(self, redirects: tuple[Node, ...], at: Context) -> Context:
        outer = at
        for node in redirects:
            self.shell.constructs.add(node.type)
            if node.type == "herestring_redirect" and node.named_children:
                at = replace(at, stdin=self._word(node.named_children[-1], outer))
            elif node.type == "heredoc_redirect":
                at = self._heredoc(node, at)
            elif targets := node.children_by_field_name("destination"):
                target = self._word(targets[0], outer).template
                operator = next(child.type for child in node.children if not child.is_named)
                self.shell.constructs.add(operator)
                stream: Stream = "elsewhere"
                if target in ("2", "/dev/stderr") or "&2" in _text(targets[0]):
                    stream = at.stderr
                elif target in ("1", "/dev/stdout"):
                    stream = at.stdout
                descriptor = _text(node.child_by_field_name("descriptor"))
                if operator.startswith("<"):
                    at = at if target == "/dev/stdin" else replace(at, stdin="file")
                elif operator.startswith("&"):
                    at = replace(at, stdout=stream, stderr=stream)
                elif descriptor == "2":
                    at = replace(at, stderr=stream)
                elif descriptor in ("", "1"):
                    at = replace(at, stdout=stream)
        return at

    def _heredoc(self, node: Node, at: Context) -> Context:
        """tree-sitter puts the rest of the line, such as `| jq .`, in the heredoc's node."""
        outer = at
        at = self._redirect(tuple(node.children_by_field_name("redirect")), at)
        for child in node.named_children:
            if child.type == "heredoc_body":
                text = _text(child)
                for inner in child.named_children:
                    if inner.type != "heredoc_content":
                        self._parts(inner, outer, quoted=True)
                        self.shell.constructs.add("heredoc_expansion")
                        text = text.replace(_text(inner), COMPUTED, 1)
                at = replace(at, stdin=Word(_text(child), (Text(text, quoted=True),)))
            elif child.type == "pipeline":
                at = replace(at, stdout="elsewhere")
                for inner in child.named_children:
                    self.walk(inner, replace(outer, stdin="file"))
        if right := node.child_by_field_name("right"):
            at = replace(at, status=Status("tested"))
            self.walk(right, _branch(outer, right.start_byte, ""))
        return at

    def _word(self, node: Node, at: Context) -> Word:
        return Word(_text(node), tuple(self._parts(node, at, quoted=False)))

    def _parts(self, node: Node, at: Context, *, quoted: bool) -> list[Part]:
        kind, text = node.type, _text(node)
        self.shell.constructs.add(kind)
        if kind in ("command_name", "concatenation"):
            return [p for c in node.children for p in self._parts(c, at, quoted=quoted)]
        if kind == "string":
            return self._string(node, at)
        if kind == "raw_string":
            return [Text(text[1:-1], quoted=True)]
        if kind in ("word", "number") or not node.is_named:
            return [Text(re.sub(r"\\(.)", r"\1", text), quoted="\\" in text)]
        if kind in ("simple_expansion", "expansion") and (
            found := re.fullmatch(r"\s*\$(?:([\w@*#?$!-]+)|\{(\w+)(.*)\})", text, re.DOTALL)
        ):
            variable = Variable(found[1] or found[2], quoted, found[3] or "")
            self.shell.variables.append((variable, at))
            for child in node.named_children[1:]:
                self.walk(child, at)
            return [variable]
        if kind in ("command_substitution", "process_substitution"):
            at = replace(at, stdout="elsewhere", substituted=True)
        self._sequence(node.named_children, at)
        return [Computed(text)]

    def _string(self, node: Node, at: Context) -> list[Part]:
        """Slice the source, because tree-sitter drops white space between a string's nodes."""
        source, parts, done = node.text or b"", list[Part](), 1
        inner = [child for child in node.named_children if child.type != "string_content"]
        for child in (*inner, None):
            start = len(source) - 1
            if child:
                lead = len(child.text or b"") - len((child.text or b"").lstrip())
                start = child.start_byte - node.start_byte + lead
            if text := source[done:start].decode(errors="replace"):
                parts.append(Text(re.sub(r'\\([$`"\\])', r"\1", text), quoted=True))
            if child:
                parts += self._parts(child, at, quoted=True)
                done = child.end_byte - node.start_byte
        return parts


def _body(node: Node) -> Node:
    """The statement without its redirects."""
    body = node.child_by_field_name("body")
    return body if body and node.type == "redirected_statement" else node


def _is_and_list(node: Node) -> bool:
    return _body(node).type == "list" and _body(node).children[1].type == "&&"


def _branch(at: Context, position: int, test: str) -> Context:
    return replace(at, block=(*at.block, position), conditions=(*at.conditions, test))
