"""Translates SQL between dialects, and says what a statement touches."""

from dataclasses import dataclass
from typing import Annotated

from dialects import Dialect, parse
from sqlglot import Dialect as Syntax
from sqlglot import ErrorLevel, exp
from toolbay import Example, Help, Output, tool

Sql = Annotated[str, "One or more statements, separated by semicolons.", {"maxLength": 100_000}]
Source = Annotated[Dialect, "The dialect that `sql` is written in."]


@dataclass
class Translation:
    sql: str
    unsupported: Annotated[list[str], "What the target can't express, and so was dropped or left as it was."]


@tool(
    effect="read_only",
    idempotent=True,
    help=Help(
        when_to_use="To move a query to another database, or to lay one out.",
        when_not_to_use="To learn whether a query will run: no database is asked, so names and types go unchecked.",
        examples=[
            Example(
                "From SQL Server to PostgreSQL",
                {"sql": "SELECT TOP 3 [name] FROM users", "dialect": "tsql", "to": "postgres"},
                'SELECT "name" FROM users LIMIT 3',
            )
        ],
        common_patterns=["To format SQL, give the same dialect twice and set `pretty`."],
        troubleshooting={"A function is unchanged.": "One that the source dialect does not define is passed through."},
    ),
)
def translate_sql(
    sql: Sql,
    dialect: Source,
    to: Annotated[Dialect, "The dialect to write."],
    pretty: Annotated[bool, "Whether to indent the result over several lines."] = False,
) -> Output[Translation]:
    """Rewrite SQL for another database's dialect, and list whatever does not carry over."""
    generator = Syntax.get_or_raise(to).generator(pretty=pretty, unsupported_level=ErrorLevel.IGNORE)
    written, unsupported = [], []
    for statement in parse(sql, dialect):
        written.append(generator.generate(statement))
        unsupported += generator.unsupported_messages
        if isinstance(statement, exp.Command):
            unsupported.append(f"This {statement.name.upper()} statement was not understood, and is unchanged")
    hint = "The result may behave differently. Check each item of `unsupported`." if unsupported else None
    return Output(Translation(";\n".join(written), unsupported), hint)


@dataclass
class Statement:
    kind: Annotated[str, "Such as `select` or `delete`. It is `command` where the statement was not understood."]
    tables: Annotated[list[str], "The tables that it names, without its own common table expressions."]
    columns: Annotated[list[str], "The columns that its expressions use, as written."]


@dataclass
class Inspection:
    statements: list[Statement]


@tool(
    effect="read_only",
    idempotent=True,
    help=Help(
        when_to_use="To find a syntax error, or the tables that a long script depends on.",
        when_not_to_use="To decide that SQL is safe to run: a function or a view can do more than it shows.",
        examples=[
            Example("List a query's tables", {"sql": "SELECT id FROM shop.orders", "dialect": "mysql"}, "shop.orders")
        ],
        troubleshooting={"`columns` is empty for SELECT *.": "Only the database knows what the star stands for."},
    ),
)
def inspect_sql(sql: Sql, dialect: Source) -> Inspection:
    """Check the syntax of SQL, and list each statement's kind and the tables and columns that it uses."""
    return Inspection([summarise(statement, dialect) for statement in parse(sql, dialect)])


def summarise(statement: exp.Expr, dialect: Dialect) -> Statement:
    tables = {exp.table_name(it, dialect) for it in statement.find_all(exp.Table) if it.name and not is_cte(it)}
    columns = {column.sql(dialect, comments=False) for column in statement.find_all(exp.Column)}
    return Statement(statement.key, sorted(tables), sorted(columns))


def is_cte(table: exp.Table) -> bool:
    """Whether the name stands for a common table expression, which sees only those before it unless it is recursive."""
    node: exp.Expr = table
    while (parent := node.parent) and not table.db:
        if isinstance(parent, exp.With):
            visible = parent.expressions if parent.recursive else parent.expressions[: node.index]
        else:
            clause = parent.args.get("with_")
            visible = clause.expressions if clause and clause is not node else []
        if any(cte.alias.lower() == table.name.lower() for cte in visible):
            return True
        node = parent
    return False
