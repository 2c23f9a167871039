"""Shell text as a flat list of commands, each with the context that it runs in. Nothing is run."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
# In `Word.template`, marks a part that is only known at run time: `echo $x` is "echo " + COMPUTED.
COMPUTED = "\ufffc"
_MAX_DEPTH = 120
_REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_redirect")
_TEST = re.compile(r"\[|test |grep |command -v |which ")
_LOOPS = ("for_statement", "c_style_for_statement", "while_statement")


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


@dataclass(frozen=True, slots=True)
class Context:
    # The ids of the enclosing branches, outermost first. A command in block (3, 7) runs after the
    # earlier commands in (), (3,) and (3, 7), but need not run after those in (3, 5).
    block: tuple[int, ...] = ()
    # The source text of those branches' conditions, in the same order.
    conditions: tuple[str, ...] = ()
    function: str | None = None
    stdin: Word | Command | Literal["inherited", "file"] = "inherited"
    stdout: Literal["stdout", "stderr", "elsewhere"] = "stdout"
    substituted: bool = False
    # Its exit code is consumed by `||`, `if` or `!`, or lost in a pipe or in the background.
    handled: bool = False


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
    # The test that the last statement starts with, as in `[ -f x ] && cat x`, if it has no `||`.
    final_test: str | None = None
    broken: bool = False


def parse_shell(source: str) -> Shell:
    root = Parser(_BASH).parse(source.encode(errors="replace")).root_node
    walker = _Walker(Shell(source, final_test=_final_test(root), broken=root.has_error))
    walker.walk(root, Context())
    return walker.shell


def _final_test(root: Node) -> str | None:
    statements = [child for child in root.named_children if child.type != "comment"]
    if not statements:
        return None
    node = statements[-1]
    while node.type in ("list", "redirected_statement", "pipeline") and node.named_children:
        if any(child.type == "||" for child in node.children):
            return None
        node = node.named_children[-1 if node.type == "pipeline" else 0]
    return _text(node) if _TEST.match(_text(node)) else None


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class _Walker:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self._depth = 0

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

    def _chain(self, node: Node, at: Context, redirects: tuple[Node, ...]) -> None:
        """In `a && b >f`, tree-sitter attaches `>f` to the whole list, but it applies only to b."""
        *earlier, last = [child for child in node.named_children if child.type != "comment"]
        otherwise = any(child.type == "||" for child in node.children)
        for child in earlier:
            if node.type == "pipeline":
                known = len(self.shell.commands)
                self.walk(child, replace(at, stdout="elsewhere", handled=True))
                fed = self.shell.commands[known:]
                at = replace(at, stdin=fed[-1] if fed else "file")
            else:
                self.walk(child, replace(at, handled=at.handled or otherwise))
                if not otherwise and re.fullmatch(r"(echo|printf) (>&|[^|&])*", _text(child)):
                    continue  # It succeeds, so what follows its `&&` is no branch.
                # `a && b && c` is one branch, so that c follows b.
                inner = child.child_by_field_name("body") or child
                joined = inner.type == "list" and inner.children[1].type == "&&" and not otherwise
                test = inner.named_children[0] if joined else child
                at = _branch(at, test.end_byte if joined else child.end_byte, _text(child))
        self.walk(last, at, redirects)

    def _command(self, node: Node, at: Context, redirects: tuple[Node, ...]) -> None:
        own = tuple(child for child in node.named_children if child.type in _REDIRECTS)
        words = []
        for child in node.named_children:
            if child.type == "variable_assignment":
                self.walk(child, at)
            elif child.type not in (*_REDIRECTS, "comment"):
                words.append(self._word(child, at))
        # In `echo >&2 text`, tree-sitter parses `text` as a second redirect target.
        for redirect in (*own, *redirects):
            extra = redirect.children_by_field_name("destination")[1:]
            words += [self._word(child, at) for child in extra]
        context = self._redirect((*own, *redirects), at)
        if node.next_sibling and node.next_sibling.type == "&":
            context = replace(context, handled=True)
        if words:
            command = Command(tuple(words), _text(node), context)
            self.shell.commands.append(command)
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
        else:
            if kind == "function_definition":
                name = _text(node.child_by_field_name("name"))
                at = self._redirect(tuple(node.children_by_field_name("redirect")), at)
                at = Context(block=(node.start_byte,), function=name, stdout=at.stdout)
            elif kind == "case_item" and node.parent:
                subject, pattern = (n.child_by_field_name("value") for n in (node.parent, node))
                at = _branch(at, node.start_byte, f"case {_text(subject)} in {_text(pattern)}")
            elif kind in ("else_clause", *_LOOPS):
                at = _branch(at, node.start_byte, "")
            elif kind == "negated_command":
                at = replace(at, handled=True)
            elif kind == "test_command":
                self.shell.constructs.add(node.children[0].type)
            elif kind == "declaration_command":
                for bare in (n for n in node.named_children if n.type == "variable_name"):
                    self.shell.assignments.setdefault(_text(bare), [])
            if kind == "for_statement":
                self.shell.assignments[_text(node.child_by_field_name("variable"))].append(None)
            for child in node.named_children:
                self.walk(child, at)

    def _conditional(self, node: Node, at: Context) -> None:
        if node.type == "elif_clause":
            at = _branch(at, node.start_byte, "")
        inside, test = replace(at, handled=True), ""
        for child in node.children:
            if child.type == "then":
                inside, test = _branch(at, child.start_byte, test), ""
            elif child.type in ("elif_clause", "else_clause"):
                self.walk(child, at)
            elif child.is_named:
                test += _text(child)
                self.walk(child, inside)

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
                if operator.startswith("<"):
                    at = at if target == "/dev/stdin" else replace(at, stdin="file")
                elif _text(node.child_by_field_name("descriptor")) in ("", "1"):
                    to_stderr = target in ("2", "/dev/stderr")
                    at = replace(at, stdout="stderr" if to_stderr else "elsewhere")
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
            at = replace(at, handled=True)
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
            at = replace(at, stdout="elsewhere", substituted=True, handled=True)
        for child in node.named_children:
            self.walk(child, at)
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


def _branch(at: Context, position: int, test: str) -> Context:
    return replace(at, block=(*at.block, position), conditions=(*at.conditions, test))
