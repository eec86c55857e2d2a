"""The dialects that this plugin speaks, and reading SQL in them."""

import importlib
import pkgutil
from typing import Literal, get_args

import sqlglot
import sqlglot.optimizer
from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from toolbay import ToolError

Dialect = Literal[
    "bigquery", "clickhouse", "duckdb", "mysql", "oracle", "postgres", "snowflake", "spark", "sqlite", "trino", "tsql"
]

# sqlglot imports these at first use, which would be in each call.
for name in get_args(Dialect):
    importlib.import_module(f"sqlglot.dialects.{name}")
for module in pkgutil.iter_modules(sqlglot.optimizer.__path__, "sqlglot.optimizer."):
    importlib.import_module(module.name)


def parse(sql: str, dialect: Dialect) -> list[exp.Expr]:
    """The statements of `sql`, or an error that says where it stops making sense."""
    hint = f"Correct the SQL, or name its dialect if that is not {dialect}."
    try:
        statements = [it for it in sqlglot.parse(sql, dialect) if it and not isinstance(it, exp.Semicolon)]
    except ParseError as error:
        if not error.errors:
            raise ToolError("invalid_sql", str(error), hint=hint) from error
        first = error.errors[0]
        place = {"line": first["line"], "column": first["col"], "near": first["highlight"]}
        raise ToolError("invalid_sql", first["description"], hint=hint, details=place) from error
    except TokenError as error:
        raise ToolError("invalid_sql", str(error), hint="Look for a quote or comment that is left open.") from error
    if not statements:
        raise ToolError("invalid_sql", "There is no statement.", hint="Give SQL such as SELECT 1.")
    return statements
