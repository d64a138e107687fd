-- DuckDB macros for safe_calls.py. Each hands its operands to a lambda, so that they are computed outside TRY.

CREATE OR REPLACE MACRO bq.main.safe_add(a, b) AS
list_transform([{'a': a, 'b': b}], lambda _given: TRY(_given['a'] + _given['b']))[1];

CREATE OR REPLACE MACRO bq.main.safe_subtract(a, b) AS
list_transform([{'a': a, 'b': b}], lambda _given: TRY(_given['a'] - _given['b']))[1];

CREATE OR REPLACE MACRO bq.main.safe_multiply(a, b) AS
list_transform([{'a': a, 'b': b}], lambda _given: TRY(_given['a'] * _given['b']))[1];

CREATE OR REPLACE MACRO bq.main.safe_negate(a) AS
list_transform([a], lambda _given: TRY(-_given))[1];
