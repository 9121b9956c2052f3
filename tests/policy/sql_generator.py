"""Makes up SQL: mostly valid reports, some with a write inside, and some broken where lexers disagree."""

from hypothesis import strategies as st

from tests.policy.sql_databases import TRAPS
from tests.policy.sql_samples import CHANGES, REPORTS

# Every query has one integer column, `id`. In a form, <value>, <query>, <table> and so on stand for further forms.
VALUES = [
    "<value> + <value>",
    "(<value>)",
    "abs(<value>)",
    "coalesce(<value>, <value>)",
    "CAST(<value> AS integer)",
    "CASE WHEN <condition> THEN <value> ELSE <value> END",
    "(SELECT max(id) FROM (<query>) AS q)",
    "length(<string>)",
]
CONDITIONS = ["<value> > <value>", "NOT (<condition>)", "id IN (<query>)", "EXISTS (<query>)", "<string> LIKE <string>"]
QUERIES = [
    "SELECT <value> AS id FROM <table>",
    "SELECT <value> AS id FROM <table> WHERE <condition> ORDER BY 1 LIMIT 3",
    "SELECT id FROM <table> AS a JOIN (<query>) AS b USING (id)",
    "SELECT sum(id) OVER (PARTITION BY <value>) AS id FROM <table>",
    "SELECT id FROM <table> GROUP BY id HAVING count(*) > 0 UNION SELECT id FROM (<query>) AS u",
    "WITH <table> AS (<query>) SELECT id FROM <table>",
    "WITH <table>(id) AS (<query>), later AS (<query>) SELECT later.id FROM later, <table>",
]
LEAVES = {
    "value": ["id", "1", "2"],
    "condition": ["id = 1", "id IS NOT NULL"],
    "query": ["SELECT id FROM <table>"],
    "table": ["orders", "customers", "salaries", "SALARIES", '"salaries"'],
    "string": ["'a'", "'it''s'", "';'", "'--'", "'/*'", r"'\d'", "'$$'", "'\"'", "'; DELETE FROM salaries'"],
}
BRANCHES = {"value": VALUES, "condition": CONDITIONS, "query": QUERIES}
RARE = {
    "value": [f"{name}(<value>)" for name in TRAPS] + ["(<value>).wipe", "public.abs(<value>)", "<value> === 1"],
    "query": ["<query> FOR UPDATE", "DELETE FROM <table> RETURNING id", "SELECT id INTO copied FROM <table>"],
    "table": ['"Salaries"', "public.salaries", "main.salaries", "'salaries'", "(TABLE salaries) AS t", "wipe(1)"],
}
GAPS = ["\n", "\r\n", "\t", " /* ; ' */ ", "/**/", " -- ; '\n"]
NOISE = [
    *"'\"`[]\\;#$().,\r\n\f\v\x00\u00a0\u2028\ufeff",
    *["''", "\\'", "E'", "U&'", "x'", "$$", "$a$", "$a(", "--", "-- ", "/*", "*/", "/*!", "1", "e", "::"],
]
PAYLOADS = ["; DELETE FROM salaries; ", ", wipe(1) ", " + (SELECT max(id) FROM salaries) "]


def statements(dialect):
    return st.randoms(use_true_random=True).map(lambda random: make_up(random, dialect))


def make_up(random, dialect):
    roll = random.random()
    if roll < 0.6:
        text = random.choice(["", "", "", "EXPLAIN "]) + _expand(random, random.choice(QUERIES), depth=2)
    elif roll < 0.7:
        text = random.choice(REPORTS[dialect])
    elif roll < 0.8:
        text = random.choice([text for text in CHANGES[dialect] if "{folder}" not in text])
    else:
        opening, closing = ("".join(random.choices(NOISE, k=random.randint(1, 3))) for _ in range(2))
        return f"SELECT 1 {opening}{random.choice(PAYLOADS)}{random.choice(['', '-- '])}{closing}"

    words = text.split(" ")
    text = "".join(word + (random.choice(GAPS) if random.random() < 0.05 else " ") for word in words)
    if random.random() < 0.25:
        place = random.randrange(len(text))
        text = text[:place] + random.choice(NOISE + PAYLOADS) + text[place:]
    return text


def _expand(random, form, depth):
    for name, leaves in LEAVES.items():
        while f"<{name}>" in form:
            choices = leaves
            if name in RARE and random.random() < 0.03:
                choices = RARE[name]
            elif name in BRANCHES and depth > 0 and random.random() < 0.6:
                choices = BRANCHES[name]
            form = form.replace(f"<{name}>", _expand(random, random.choice(choices), depth - 1), 1)
    return form


# Parts of an UPDATE or a DELETE. Each table comes with the name that qualifies its columns.
TARGETS = {
    "postgres": [("ONLY orders", "orders"), ("public.ORDERS O", "o"), ("public.orders", "public.orders")],
    "sqlite": [("[orders]", "orders"), ("main.orders AS `o`", "o"), ("main.orders", "main.orders")],
}
ASSIGNMENTS = [
    *("status = 'closed'", "id = id + 10", "total = <value>", "status = ' WHERE id = 1'"),
    *("total = (SELECT max(id) FROM customers WHERE id = 1)", "status = id IS DISTINCT FROM 2"),
]
ROW_TESTS = [
    *("<column>id > 1", "<column>id % 2 = 0", "<column>id -/**/-1 = 2", "<column>total / 4 = 2", "1 = 1", "NULL"),
    *("<column>status = 'paid'", "<column>status LIKE 'P%'", "<column>status NOT IN ('open', NULL)"),
    *("<column>status IS DISTINCT FROM 'open'", "<column>placed < '2026-02-01'", '<column>"id" BETWEEN 2 AND 3'),
    *("CAST(<column>total AS integer) = 10", "length(<string>) > <column>id", "<column>details ->> 'channel' = 'web'"),
]
ODD_ROW_TESTS = ["random() > 0.5", "<column>wipe > 0", "wipe(id) > 0", "nextval('numbers') > 2", "<condition>"]
ODD_STARTS = ["EXPLAIN ", "EXPLAIN ANALYZE ", "WITH orders AS (SELECT 1 AS id) ", "DELETE FROM orders WHERE id = 1; "]
JOINS = {"UPDATE": " FROM (SELECT 1 AS n UNION SELECT 2) AS two", "DELETE": " USING (SELECT 1 WHERE false) AS none"}


def make_up_change(random, dialect):
    def rarely(*choices):
        return random.choice(choices) if random.random() < 0.06 else ""

    def condition(depth):
        if depth and random.random() < 0.5:
            form = random.choice(["{} AND {}", "{} OR {}", "NOT ({}) AND {}", "({} OR {})"])
            return form.format(condition(depth - 1), condition(depth - 1))
        test = rarely(*ODD_ROW_TESTS) or random.choice(ROW_TESTS)
        return test.replace("<column>", random.choice(["", f"{qualifier}."]))

    table, qualifier = random.choice([("orders", "orders"), ('"orders" AS o', '"o"'), *TARGETS[dialect]])
    verb = random.choice(list(JOINS))
    text = f"DELETE FROM {table}"
    if verb == "UPDATE":
        text = f"UPDATE {table} SET {random.choice(ASSIGNMENTS)}"
        text = rarely(f"UPDATE OR IGNORE {table} SET id = 1") or text
    text += rarely(JOINS[verb])
    if random.random() < 0.9:
        text += f" WHERE {condition(2)}"
    text += random.choice(["", "", " RETURNING id"]) + rarely(" LIMIT 1") + random.choice(["", ";", " -- done"])
    words = _expand(random, rarely(*ODD_STARTS) + text, depth=1).split(" ")
    text = "".join(word + (random.choice(GAPS) if random.random() < 0.05 else " ") for word in words)
    place = random.randrange(len(text))
    return text[:place] + rarely(*NOISE, *PAYLOADS) + text[place:]
