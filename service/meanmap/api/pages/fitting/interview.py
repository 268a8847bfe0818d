"""A form whose later questions depend on the earlier answers.

Each method of `Interview` both adds a question to the page and gives its answer so far. So one function, run once for
each request, describes a form and reads it, and the two cannot drift apart.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from meanmap.api.pages.shell.choices import choices
from meanmap.api.pages.shell.forms import Form, wrong
from meanmap.api.pages.shell.visits import Visit
from meanmap.app.data.frames import open_frame
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.summaries import find_summary
from meanmap.core.names import match, quote
from meanmap.core.problems import NotFound, Place, Refusal
from meanmap.tables.profile import Profile

Option: TypeAlias = str | tuple[str, ...]  # as the macros take them
Control: TypeAlias = Literal["select", "checkboxes", "named", "radios", "text", "number", "textarea", "file", "row"]


class Paused(Exception):
    """The questions so far must be answered before the rest can be asked."""


@dataclass(frozen=True)
class Table:
    """A dataset, as the questions see it."""

    id: str
    title: str
    profile: Profile

    @classmethod
    def open(cls, visit: Visit, dataset_id: str) -> "Table":
        with visit.transaction() as session:
            title = find_summary(session, Kind.DATASET, dataset_id).title
        return cls(dataset_id, title, open_frame(visit.workspace, dataset_id).profile)

    @cached_property
    def columns(self) -> list[str]:
        return list(self.profile.by_name)

    def of_type(self, *types: str) -> list[str]:
        return [column.name for column in self.profile.columns if column.type in types]

    def shared_with(self, other: "Table") -> dict[str, str]:
        """The columns that both have, with the other's spelling of each."""
        found = match(self.columns, other.columns)
        return {name: found[name] for name in self.columns if name in found}


@dataclass(frozen=True)
class Question:
    control: Control
    name: str
    label: str
    hint: str = ""
    optional: bool = False
    options: Sequence[Option] = ()
    under: dict[str, list["Question"]] = field(default_factory=dict)  # those that apply to each of its options


@dataclass(frozen=True)
class Section:
    title: str
    about: str = ""
    folded: bool = False
    questions: list[Question] = field(default_factory=list)

    def is_in_use(self, form: Form) -> bool:
        """If so it is unfolded, since nothing that counts should be out of sight."""
        inner = (each for question in self.questions for each in question.under.get("", [question]))
        advice = form.problem.detail if form.problem else ""
        return any(form.texts(each.name) or each.name in form.errors or f"“{each.label}”" in advice for each in inner)


class Interview:
    """A question is named after the field of the supervision that it fills, unless `at` gives another pointer."""

    def __init__(self, visit: Visit, form: Form, *, guessing: bool) -> None:
        """With `guessing`, a question that has no answer yet gets its `guess`."""
        self.form, self._visit, self._guessing = form, visit, guessing
        self.settled: list[Question] = []  # answered on the page before
        self.other_tables: list[Table] = []
        self.sections: list[Section] = []
        self.fields: dict[str, str] = {}  # by pointer into the request
        self.labels: dict[str, str] = {}  # by the request's name for the field
        self.upload_into: str | None = None  # the question that a file on this page would answer
        self.takes_several = False
        self.names = {"file"}  # of the questions on this page
        self._faults: list[Place] = []
        self._asked: list[Question] = []
        self._applies = True
        self.section("")

    def section(self, title: str, about: str = "", *, folded: bool = False) -> None:
        self.sections.append(Section(title, about, folded))
        self._asked = self.sections[-1].questions

    def pause(self) -> None:
        """End the first page."""
        if self._faults or self.form.text("step") != "2":
            raise Paused
        self.settled = [question for section in self.sections for question in section.questions]
        self.sections, self.names, self.upload_into = [], set(), None
        self.section("")

    def check(self) -> None:
        if self._faults:
            raise Refusal("invalid_form", self._faults[0].detail or "", *self._faults)

    def object_to(self, name: str, detail: str) -> None:
        if self._applies:
            self._faults += wrong(name, detail).places

    @contextmanager
    def under(self, name: str, option: str) -> Iterator[bool]:
        """For questions that apply only if this option of the radios `name` is chosen. Gives whether it is."""
        radios = next(question for question in self._asked if question.name == name)
        applies = self._applies and self.form.text(name) == option
        with self._inside(radios.under.setdefault(option, []), applies):
            yield applies

    @contextmanager
    def side_by_side(self) -> Iterator[None]:
        self._asked.append(row := Question("row", "", "", under={"": []}))
        with self._inside(row.under[""], self._applies):
            yield

    def one_of(
        self,
        name: str,
        label: str,
        options: Sequence[Option],
        hint: str = "",
        *,
        optional: bool = False,
        guess: str | None = None,
        at: str = "",
    ) -> str:
        return "".join(self._ask(Question("select", name, label, hint, optional, options), at, [guess or ""])[-1:])

    def some_of(
        self,
        name: str,
        label: str,
        options: Sequence[Option],
        hint: str = "",
        *,
        optional: bool = False,
        guess: Sequence[str] = (),
        at: str = "",
    ) -> list[str]:
        return self._ask(Question("checkboxes", name, label, hint, optional, options), at, guess)

    def radios(
        self, name: str, label: str, options: Sequence[Option], hint: str = "", *, guess: str = "", at: str = ""
    ) -> str:
        return "".join(self._ask(Question("radios", name, label, hint, False, options), at, [guess])[-1:])

    def named_columns(self, name: str, label: str, columns: list[str], hint: str, *, at: str = "") -> dict[str, str]:
        """The ticked columns, by the names that were typed beside them, or else by their own."""
        ticked = set(match(self._ask(Question("named", name, label, hint, False, columns), at), columns).values())
        found: dict[str, str] = {}
        for number, column in enumerate(columns):
            given = self.form.text(f"{name}_name{number}").strip() or column
            if column in ticked and found.setdefault(given, column) != column:
                self.object_to(name, f"Two columns have the name {quote(given)}. Give each its own.")
        return found

    def text(self, name: str, label: str, hint: str = "", *, at: str = "") -> str:
        return "".join(self._ask(Question("text", name, label, hint, True), at)[-1:]).strip()

    def lines(self, name: str, label: str, hint: str, *, at: str = "") -> list[str]:
        typed = "".join(self._ask(Question("textarea", name, label, f"{hint} Write one on each line.", True), at))
        return [line.strip() for line in typed.splitlines() if line.strip()]

    def number(self, name: str, label: str, hint: str = "", *, at: str = "") -> float | None:
        self._ask(Question("number", name, label, hint, True), at)
        return self._parsed(name, self.form.number)

    def percent(self, name: str, label: str, hint: str = "", *, optional: bool = True, at: str = "") -> float | None:
        """As a share of 1."""
        self._ask(Question("number", name, label, hint, optional), at)
        return self._parsed(name, self._share)

    def tables(self, name: str, label: str, hint: str, beside: Table, *, several: bool = False) -> list[Table]:
        """Other datasets, which may be stored already or be uploaded now."""
        with self._visit.transaction() as session:
            stored = [each for each in choices(session, Kind.DATASET, *self.form.texts(name)) if each[0] != beside.id]
        self.upload_into, self.takes_several = name, several
        self._asked.append(Question("file", "file", label, hint, optional=bool(stored)))
        if not stored:
            self.object_to("file", "Choose a file that is not empty.")
            return []
        label = "Files that are uploaded already" if several else "Or a file that is uploaded already"
        chosen = self._ask(Question("checkboxes" if several else "select", name, label, "", True, stored), "")
        try:
            if not (tables := [Table.open(self._visit, each) for each in chosen]):
                self.object_to("file", "Choose a file, or pick one that is uploaded already.")
        except NotFound:
            self.object_to(name, "That file has been deleted. Choose another.")
            return []
        self.other_tables = tables
        return tables

    def _ask(self, question: Question, at: str, guess: Sequence[str] = ()) -> list[str]:
        self._asked.append(question)
        self.names.add(question.name)
        if self._guessing:
            self.form.values.setdefault(question.name, list(guess) or [""])
        if not self._applies:
            return []
        pointer = at if at.startswith("/") else f"/supervision/{at or question.name}"
        self.fields.setdefault(pointer, question.name)
        if question.name != self.upload_into:  # its label names no part of the request
            self.labels.setdefault(pointer.rpartition("/")[2], question.label)
        if not (answer := self.form.texts(question.name)) and not question.optional:
            self.object_to(question.name, f"Give an answer for “{question.label}”.")
        return answer

    @contextmanager
    def _inside(self, questions: list[Question], applies: bool) -> Iterator[None]:
        outer, self._asked, self._applies = (self._asked, self._applies), questions, applies
        yield
        self._asked, self._applies = outer

    def _parsed(self, name: str, parse: Callable[[str], float | None]) -> float | None:
        try:
            return parse(name) if self._applies else None
        except Refusal as refusal:
            self.object_to(name, refusal.detail)
            return None

    def _share(self, name: str) -> float | None:
        typed = self.form.text(name).strip()
        if (number := Form([(name, typed.removesuffix("%"))]).number(name)) is None:
            return None
        if not 0 <= number <= 100:
            raise wrong(name, "A percentage lies between 0 and 100.")
        if 0 < number < 1 and not typed.endswith("%"):
            raise wrong(name, f"This is a percentage. Write {100 * number:g}, or {typed}% if you mean so little.")
        return round(number / 100, 12)


def given(fields: Mapping[str, object]) -> dict[str, object]:
    """Without the fields that were left empty."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
