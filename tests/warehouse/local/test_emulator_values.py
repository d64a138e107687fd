"""The emulator computes money and dates as ZetaSQL's evaluator does: the same values, of the same types."""

from decimal import Decimal

import pytest
from google.api_core.exceptions import BadRequest
from google.cloud import bigquery
from zetasql.core.exceptions import ServerError

from lakehouse.local.services import WAREHOUSE_VARIABLE, start_warehouse
from tests.support.generated_sql import FORMS, RELATIONS, Generator, forms_of
from tests.support.reference_engine import evaluate_with_types

VALUES = {"days": "[DATE '2026-01-31']", "factor": "NUMERIC '1.075'", "offset": "CAST(3 AS INT64)"}
VARIABLES = "".join(f"DECLARE the_{name} DEFAULT {value};" for name, value in VALUES.items())
TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}
BY_ROW, BY_GROUP = "SELECT id, {} FROM {} ORDER BY id", "SELECT MOD(id, 3) AS g, {} FROM {} GROUP BY g ORDER BY g"
COLUMNS_A_QUERY = 20


@pytest.fixture(scope="module")
def client(shared_home, connect_to):
    client = connect_to(start_warehouse(shared_home)[WAREHOUSE_VARIABLE])
    client.create_dataset("generated", exists_ok=True)
    return client


def run(client, sql, **options):
    result = client.query_and_wait(sql, job_retry=None, job_config=bigquery.QueryJobConfig(**options))
    return [TYPES.get(field.field_type, field.field_type) for field in result.schema], [tuple(row) for row in result]


class Comparison:
    """Both engines, with the same random rows. The emulator has them in a stored table or in a temporary one."""

    def __init__(self, client, seed, rows=9):
        self.client, self.random = client, Generator(seed)
        self.rows = self.random.table(rows)
        run(client, f"CREATE OR REPLACE TABLE generated.sales AS {self.rows}")

    def expected(self, query):
        try:
            return evaluate_with_types(f"WITH sales AS ({self.rows}) {query.format(t='sales', **VALUES)}")
        except ServerError as error:
            if "overflow" not in str(error):
                raise
            return "an error"

    def found(self, query, is_temporary):
        script = VARIABLES + "CREATE TEMP TABLE copy AS SELECT * FROM generated.sales;" * is_temporary
        names = {"t": "copy" if is_temporary else "generated.sales", **{name: f"the_{name}" for name in VALUES}}
        try:
            return run(self.client, script + query.format(**names))
        except BadRequest as error:
            return "an error" if "overflow" in error.message.lower() else error.message

    def differences(self, expressions, relation="{t}", shape=BY_ROW, is_temporary=False):
        """Each expression on which the engines disagree. Many are tried at once, and halved if they do."""
        if len(expressions) <= COLUMNS_A_QUERY:
            query = shape.format(", ".join(expressions), relation)
            expected, found = self.expected(query), self.found(query, is_temporary)
            if is_same(expected, found) and (expected != "an error" or len(expressions) == 1):
                return []
            if len(expressions) == 1:
                if isinstance(expected, tuple) and isinstance(found, tuple):
                    pairs = zip([expected[0], *expected[1], None], [found[0], *found[1], None], strict=False)
                    expected, found = next(pair for pair in pairs if not is_same(*pair))
                return [f"{query}\n  ZetaSQL: {expected!s:.200}\n  emulator: {found}"]
        halves = expressions[: len(expressions) // 2], expressions[len(expressions) // 2 :]
        return [each for half in halves for each in self.differences(half, relation, shape, is_temporary)]


def is_same(expected, found):
    """Only a float may differ, and only in its last digits, since the order of a sum is free."""
    if isinstance(expected, list | tuple):
        return type(found) is type(expected) and len(found) == len(expected) and all(map(is_same, expected, found))
    return found == (pytest.approx(expected, rel=1e-13) if isinstance(expected, float) else expected)


def require_none(differences):
    if differences:
        pytest.fail("\n".join(differences), pytrace=False)


@pytest.mark.parametrize("variants", [1, pytest.param(20, marks=pytest.mark.long)])
@pytest.mark.parametrize("kind", FORMS)
def test_each_function_and_operator(client, kind, variants):
    both = Comparison(client, seed=kind, rows=8 + 2 * variants)
    expressions = sorted({both.random.expression(kind, 1, form) for form in forms_of(kind) * variants})
    require_none(both.differences(expressions, shape=BY_GROUP if kind == "aggregate" else BY_ROW))


def test_types_are_followed_through_each_kind_of_relation(client):
    both = Comparison(client, seed=0)
    expressions = ["ROUND(usd * k / 30, 2)", "usd * rate * rate", "units / (rate + 1)", "day + k", "due - 1"]
    expressions += ["DATE_ADD(clock, INTERVAL k WEEK)"]
    found = (both.differences(expressions, each, is_temporary=number % 2) for number, each in enumerate(RELATIONS))
    require_none([line for lines in found for line in lines])


def test_edges(client):
    big, twice = "NUMERIC '12345678901234567890123.456789012'", "DATETIME '2026-11-01 01:30:00'"
    require_none(Comparison(client, seed=0).differences([
        f"{big} * rate", f"{big} / 7", f"usd / {big}", f"SAFE_MULTIPLY({big}, {big})", f"SAFE_DIVIDE({big}, 1e-9)",
        "NUMERIC '1e-9' * 0.5", "NUMERIC '-1e-9' / 2", "SAFE_DIVIDE(usd, 0)", "CAST(NULL AS NUMERIC) / 0",
        "ROUND(NUMERIC '2.665', 2, 'ROUND_HALF_EVEN')", "FORMAT('%.2f%% %t', NUMERIC '1.005', usd)",
        "ARRAY<NUMERIC>[123456789.12][OFFSET(0)]", "CAST(usd - usd AS STRING)", "CAST(100 + 0 * usd AS STRING)",
        "(SELECT MAX(n * n) FROM UNNEST([100000]) AS n)", f"TIMESTAMP({twice}, zone)",
        f"SAFE.TIMESTAMP({twice}, 'America/New_York')",
        "TIMESTAMP(DATETIME '2026-03-08 02:30:00', zone)", "TIMESTAMP_TRUNC('2026-11-01 06:30:00', HOUR, zone)",
        "DATE_TRUNC(seen, WEEK(MONDAY), '+05:30')", "LAST_DAY(day, ISOYEAR)", "'2026-01-31' + k",
        "(WITH a AS (SELECT NUMERIC '1' AS k) SELECT k / 7 FROM a)", "(SELECT usd / 7 FROM (SELECT 1 AS usd))",
        f"{big} * {big}", "SAFE_NEGATE((SELECT AVG(part) FROM UNNEST([usd, rate]) AS part))",
        "LAST_VALUE(SAFE.SQRT(rate) IGNORE NULLS) OVER (ORDER BY id)",
        "SAFE_NEGATE((SELECT k))", "SAFE_ADD((SELECT k), 9223372036854775807)", "SAFE_SUBTRACT(k, (SELECT 1.5))",
        "SAFE_MULTIPLY(SUM(k) OVER (), 2)", "SAFE_ADD(2000000000, 2000000000)", "SAFE_MULTIPLY(k, NULL)",
        "2000000000 + 2000000000", "SAFE_MULTIPLY(IF(k > 0, 100000, 200000), 100000)",
    ]))  # fmt: skip


@pytest.mark.parametrize(
    "shape",
    [
        "SELECT DISTINCT {0} AS x FROM {1} ORDER BY x / 2",
        "SELECT {0} AS x, COUNT(*) FROM {1} GROUP BY {0} ORDER BY 1",
        "SELECT {0} AS x, SUM(usd) AS total FROM {1} GROUP BY x HAVING total / 3 > 0.1 ORDER BY {0}",
        "SELECT id, {0} AS x FROM {1} QUALIFY x / 3 >= AVG(usd) OVER () / 1000 ORDER BY id",
        "SELECT id FROM {1} JOIN UNNEST([1, 10]) AS least ON {0} > least WHERE {0} != 0.1 ORDER BY id",
        "SELECT id, (SELECT SUM({0}) FROM {1} WHERE id <= a.id) / 7 FROM {1} AS a ORDER BY id",
    ],
)
def test_arithmetic_works_in_each_clause(client, shape):
    require_none(Comparison(client, seed=0).differences(["usd * rate / 7"], shape=shape))


@pytest.mark.parametrize("divide", ["n / 0", "n / (n - n)", "DIV(n, 0)", "MOD(n, 0)"])
def test_a_division_by_zero_fails(client, divide):
    with pytest.raises(BadRequest, match="division by zero"):
        run(client, f"SELECT {divide} FROM UNNEST([NUMERIC '1.5']) AS n")


def test_statements_that_write_compute_exactly_too(client):
    script = """
        CREATE OR REPLACE TABLE generated.written (id INT64, usd NUMERIC);
        INSERT INTO generated.written VALUES (1, 123456789.12), (2, 0), (3, 0);
        INSERT INTO generated.written (usd, id) SELECT 123456789.12, 4;
        UPDATE generated.written AS w SET usd = w.usd + given.usd * @rate / 13
        FROM (SELECT * FROM generated.written WHERE id = 1) AS given WHERE w.id = 2;
        MERGE generated.written AS w USING (SELECT 3 AS id, NUMERIC '123456789.12' AS net) AS given ON w.id = given.id
        WHEN MATCHED THEN UPDATE SET usd = net * @rate / 13;
        SELECT usd FROM generated.written ORDER BY id"""
    rate = bigquery.ScalarQueryParameter("rate", "NUMERIC", "11")
    whole, share = (Decimal("123456789.12"),), (Decimal("104463436.947692308"),)
    assert run(client, script, query_parameters=[rate])[1] == [whole, share, share, whole]


@pytest.mark.parametrize(
    "script",
    ["DECLARE n DEFAULT {}; SELECT n / 3", "CREATE TEMP TABLE numbers AS SELECT {} AS n; SELECT n / 3 FROM numbers"],
)
def test_a_statement_is_translated_again_when_its_script_gives_it_other_types(client, script):
    assert run(client, script.format("NUMERIC '1'")) == (["NUMERIC"], [(Decimal("0.333333333"),)])
    assert run(client, script.format("1")) == (["FLOAT64"], [(1 / 3,)])


@pytest.mark.parametrize("seed", [*range(2), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 100))])
def test_nested_expressions_over_nested_relations(client, seed):
    both = Comparison(client, seed)
    random, found = both.random, []
    for shape, expressions in [
        (BY_ROW, [random.result(depth=3) for _ in range(20)]),
        (BY_ROW, [random.expression("window", 3) for _ in range(5)]),
        (BY_GROUP, [random.expression("aggregate", 3) for _ in range(5)]),
    ]:
        found += both.differences(expressions, random.relation(random.randint(0, 2)), shape, random.random() < 0.5)
    require_none(found)


def test_a_merge_computes_money_as_a_select_does(client):
    run(client, "CREATE OR REPLACE TABLE generated.merged AS SELECT 1 AS id, NUMERIC '422.45' AS usd")
    run(
        client,
        "MERGE generated.merged AS stored USING (SELECT 1 AS id, 27 AS k) AS given ON stored.id = given.id "
        "WHEN MATCHED THEN UPDATE SET usd = ROUND(usd * k / 30, 2)",
    )
    assert run(client, "SELECT usd FROM generated.merged") == evaluate_with_types("SELECT NUMERIC '380.21' AS usd")
