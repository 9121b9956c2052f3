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
