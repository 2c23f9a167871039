"""Answer Claude's questions, one after another."""

from __future__ import annotations

from typing import ClassVar

from textual.binding import Binding, BindingType

from hookwatch.claude.questions import Question
from hookwatch_tui.dialogs.choice import BaseChoiceDialog
from hookwatch_tui.dialogs.text import TextDialog
from hookwatch_tui.draw.lines import Page, prose
from hookwatch_tui.state.app_state import AppState
from hookwatch_tui.theme import BOLD, GOOD, MUTED, PLAIN


class QuestionDialog(BaseChoiceDialog[dict[str, str]]):
    """Returns a dict of each question's text to its answer, once the last is answered."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "tick", "tick"),
        Binding("h,left", "previous", "previous question"),
    ]

    def __init__(self, state: AppState, questions: list[Question]) -> None:
        super().__init__(state, "Question")
        self._questions = questions
        self._answers: list[str] = []
        self._ticked: set[int] = set()
        self._show_question()

    @property
    def _question(self) -> Question:
        return self._questions[min(len(self._answers), len(self._questions) - 1)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"tick": self._question.multiple, "previous": bool(self._answers)}.get(action, True)

    def action_tick(self) -> None:
        if (index := self.choices.item) is not None and index < len(self._question.options):
            self._ticked ^= {index}
            self._show_question()

    def picked(self) -> None:
        """Where several options may be picked, a number ticks one and Enter sends them."""
        if self._question.multiple and self.choices.item != len(self._question.options):
            self.action_tick()
        else:
            super().picked()

    def action_previous(self) -> None:
        self._answers.pop()
        self._start_question()

    def chosen(self, index: int) -> None:
        question = self._question
        ticked = [question.options[number].label for number in sorted(self._ticked)]
        if index < len(question.options):
            self._answer(ticked or [question.options[index].label])
            return

        def typed(text: str | None) -> None:
            if text and text.strip():
                self._answer([*ticked, text.strip()])

        dialog = TextDialog(self.state, "Your answer", question.text, verb="answer")
        self.app.push_screen(dialog.for_prompt(self.permission), typed)

    def _answer(self, parts: list[str]) -> None:
        self._answers.append(", ".join(parts))
        if len(self._answers) < len(self._questions):
            self._start_question()
        else:
            texts = (question.text for question in self._questions)
            self.finish(dict(zip(texts, self._answers, strict=False)))

    def _start_question(self) -> None:
        self._ticked = set()
        self._show_question()
        self.choices.select("0")
        self.guard.restart()

    def _show_question(self) -> None:
        question, total = self._question, len(self._questions)
        number = f"{len(self._answers) + 1}/{total}  " if total > 1 else ""
        choices: list[Page] = []
        for index, option in enumerate(question.options):
            box = ("■ ", GOOD) if index in self._ticked else ("□ ", MUTED)
            mark = box if question.multiple else ("", PLAIN)
            detail = "\n".join(filter(None, [option.description, option.preview]))
            under = prose(detail, MUTED, (" " * len(mark[0]), PLAIN)) if detail else []
            choices.append([*prose(option.label, PLAIN, mark), *under])
        choices.append(prose("Type another answer…"))
        self.choices.set_choices(prose(question.text, BOLD, (number, MUTED)), choices)
