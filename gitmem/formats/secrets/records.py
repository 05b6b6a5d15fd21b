"""Secrets whose name is in another field: name and value pairs, tables and Kubernetes Secrets."""

from collections.abc import Iterator

from gitmem.formats.secrets import assignments, names, scan, values
from gitmem.formats.secrets.names import Name
from gitmem.formats.secrets.scan import MARGIN, Span, Value, compiled

_NAME_FIELD = (
    r"""(?i)(?:(?:name|key|id)\\?["']? {0,20}[:=>] ?\\?["']?|variable "|<(?:\w+:)?"""
    r"""|--name[ =]\S*|<input .*type=")$"""
)
_BEFORE_NAME = (":", "=", ">", "<", "variable")
_VALUE_FIELD = (
    r"""(?:(?<![\w/])(?:parameter|default|secret)?(?:value|default)\\?["']? {0,20}(?P<sign>[:=>])"""
    r"|<string>| --value[ =]) ?"
)
_NEXT_RECORD = (
    r"""\n[> \t+\d→]{0,80}(?:- [\w{]|\r?\n|```)|[}]|/>|(?<![\w/])(?:name|key)["']? ?[:=>]"""
)
_TYPE_OR_TICKET = r"[A-Z]+-\d+|(?i:n?(?:var)?char|u?int|bytes)\d+"
_SQL_VALUE = (
    r"\s{0,40}([NE]?'(?:[^'\n]|''){0,400}'|\"[^\"\n]{0,400}\"|(?:[^,()'\n]"
    r"|\([^()\n]{0,99}\)){1,99})\s{0,40}([,)])"
)


def paired(text: str, name: Name) -> list[Span]:
    """The `value` beside a `name` field, as Kubernetes, CloudFormation, Terraform and XML have."""
    before = scan.line_before(text, name.start)[-60:]
    if "--name" not in before and not before.rstrip(" \\\"'").endswith(_BEFORE_NAME):
        return []
    if not compiled(_NAME_FIELD).search(before):
        return []
    if before.endswith("<") and text[name.end : name.end + 1] != " ":
        return []
    boundary = compiled("(?i)" + _NEXT_RECORD).search(text, name.end, name.end + 400)
    end = boundary.start() if boundary else name.end + 400
    # A diff shows both the old and the new value.
    fields = list(compiled("(?i)" + _VALUE_FIELD).finditer(text, name.end, end))
    if not fields:
        start = max(name.start - 300, 0)
        opening = (
            rf"(?i)(?:(?<![^\s>])- |\{{[\s>]{{0,40}}\"?|<\w+ ){_VALUE_FIELD}(?=[^\n]*"
            rf"(?:\n[> \t+]*)?\"?\w*(?:name|key)\"? ?[:=] ?[\"']?$)"
        )
        fields = list(compiled(opening).finditer(text, start, name.start))
    return [
        span
        for field in fields
        for span in assignments.value_at(
            text, name, field.end(), ">" if ">" in field[0][-2:] else "=", "certain"
        )
    ]


def find(text: str, lower: str, named: list[Name]) -> Iterator[Span]:
    """Secrets in tables and manifests. `named` has the names in the text."""
    if "|" in text:
        yield from _in_markdown_tables(text)
    yield from _in_columns(text, named)
    if "insert into" in lower:
        yield from _in_inserts(text)
    if "Secret" in text and ("kind: Secret" in text or '"kind": "Secret"' in text):
        yield from _in_kubernetes_secrets(text)


def _in_cell(name: Name | None, start: int, cell: str) -> Iterator[Span]:
    """A plain word in a cell is not taken for a password, since tables also describe fields."""
    content = cell.strip().strip('`*"')
    if not name or len(content) < 6 or " " in content:
        return
    is_type_or_ticket = compiled(_TYPE_OR_TICKET).fullmatch(content)
    if not is_type_or_ticket and name.holds(Value(0, content[:200], ""), "likely"):
        yield start + cell.index(content), start + cell.index(content) + len(content), name.kind


def _in_markdown_tables(text: str) -> Iterator[Span]:
    """Cells whose left neighbour or column heading is the name of a secret."""
    columns: list[Name | None] = []
    for start, line in scan.lines(text):
        if not line.lstrip("\ufeff> \t").startswith("|"):
            columns = []
            continue
        cells = [cell.replace("\0\0", "\\|") for cell in line.replace("\\|", "\0\0").split("|")]
        labels = list(map(names.of_label, cells))
        columns = columns or labels
        for at, cell in enumerate(cells):
            for name in (labels[at - 1], *columns[at : at + 1]) if at else ():
                yield from _in_cell(name, start, cell)
            start += len(cell) + 1


def _in_columns(text: str, named: list[Name]) -> Iterator[Span]:
    """The rows of CSV or tab-separated text, below a heading that is a secret's name."""
    done = 0
    for name in named:
        edges = text[name.start - 1 : name.start] + text[name.end : name.end + 1]
        separator = "," if "," in edges else "\t"
        if name.start < done or separator not in edges or " " in edges:
            continue
        before, after = scan.line_before(text, name.start), scan.line_after(text, name.end)
        heading = before + name.text + after
        if len(heading) >= 200 or ", " in heading or any(mark in heading for mark in "()=:"):
            continue
        for start, line in scan.lines(text, text.find("\n", name.end) + 1 or len(text)):
            cells = line.split(separator)
            if len(cells) != heading.count(separator) + 1:
                break
            for label, cell in zip(heading.split(separator), cells, strict=True):
                skipped = len(cell) - len(cell.lstrip("> "))
                yield from _in_cell(names.of_label(label), start + skipped, cell[skipped:])
                start += len(cell) + 1
            done = start


def _in_inserts(text: str) -> Iterator[Span]:
    insert = r"(?i)insert into [^\s(]{1,99} ?\(([^()]{1,600})\)[\s>]{0,40}values[\s>]{0,40}\("
    for found in compiled(insert).finditer(text):
        columns = [names.of_label(column.strip("\r\n> ")) for column in found[1].split(",")]
        at, column = found.end(), 0
        while column < len(columns) and (cell := compiled(_SQL_VALUE).match(text, at)):
            if (name := columns[column]) and "'" in cell[1].replace('"', "'"):
                value = scan.read(text, cell.start(1) + cell[1].replace('"', "'").index("'"))
                if name.holds(value, "certain"):
                    yield scan.whole(text, value, name.kind)
            at, column = cell.end(), column + 1
            if cell[2] == ")":
                if not (row := compiled(r",[\s>]{0,40}\(").match(text, at)):
                    break
                at, column = row.end(), 0


def _in_kubernetes_secrets(text: str) -> Iterator[Span]:
    """Every value under `data` and `stringData`, whatever its name."""
    spans: list[Span] = []
    is_secret, indent, entry_indent = False, -1, -1
    for start, line in (*scan.lines(text), (len(text), "")):
        skipped, depth = scan.margin(line)
        content = line[skipped:].replace('"', "").rstrip(" ,{")
        if depth <= indent:
            indent = -1
        if not line[skipped:] or content.startswith(("```", "kind: ")):
            yield from spans if is_secret or content == "kind: Secret" else ()
            spans, is_secret = [], content == "kind: Secret"
        elif content in ("data:", "stringData:"):
            indent, entry_indent = depth, -1
        elif indent >= 0 and entry_indent in (-1, depth):
            entry_indent = depth
            if entry := compiled(rf'{MARGIN}"?[\w.-]+"?: +').match(line):
                spans += _secret_entry(text, start + entry.end())


def _secret_entry(text: str, at: int) -> Iterator[Span]:
    value = scan.read(text, at)
    if value.text in ("|", "|-", ">", ">-") and not value.quote:
        yield from assignments.block(text, at, None)
    elif values.is_secret(value, "password", "certain") and not (
        value.text.isalpha() and value.text.islower()
    ):
        yield scan.whole(text, value, "secret")
