"""Statements over the tables `orders`, `customers` and `salaries`, for the tests of sql()."""

TABLES = """
    CREATE TABLE customers (id integer PRIMARY KEY, name varchar(50), country varchar(2), boss_id integer);
    CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer, total decimal(10, 2), status varchar(20),
                         placed timestamp, details json);
    CREATE TABLE salaries (id integer PRIMARY KEY, amount integer);
    INSERT INTO customers VALUES (1, 'Shop', 'DE', NULL), (2, 'Branch', 'FR', 1);
    INSERT INTO orders VALUES (1, 1, 10.5, 'paid', '2026-01-05 10:00:00', '{"tags": ["a"], "channel": "web"}'),
                              (2, 2, 99, 'open', '2026-02-07 11:00:00', '{"tags": [], "channel": "shop"}');
    INSERT INTO salaries VALUES (1, 100), (2, 200);
"""

_REPORTS = [
    "SELECT 1",
    "select * from orders;",
    "SELECT * FROM orders; -- that is all",
    "-- Totals; by status\r\nSELECT status, /* it's; a comment */ count(*)\r\nFROM orders GROUP BY status\r\n",
    "SELECT 'DROP TABLE orders; --', 'it''s', 'größe 😀' AS größe",
    "SELECT c.name, sum(o.total) AS spent FROM customers c LEFT JOIN orders o ON (o.customer_id = c.id) "
    "GROUP BY c.name HAVING (count(DISTINCT o.id) > 0) ORDER BY (2) DESC LIMIT 10 OFFSET 0",
    "SELECT * FROM orders JOIN (SELECT id FROM customers) AS c USING (id) CROSS JOIN salaries",
    "SELECT * FROM orders o INNER JOIN (customers c JOIN salaries s ON s.id = c.id) ON c.id = o.id",
    "WITH paid AS (SELECT * FROM orders WHERE status = 'paid'), big(n) AS (SELECT id FROM paid) SELECT * FROM big",
    "WITH RECURSIVE chain(id, depth) AS (SELECT id, 0 FROM customers WHERE boss_id IS NULL UNION ALL "
    "SELECT c.id, depth + 1 FROM customers c JOIN chain ON c.boss_id = chain.id) SELECT max(depth) FROM chain",
    "SELECT rank() OVER (PARTITION BY status ORDER BY total DESC), lag(total, 1) OVER w, sum(total) OVER "
    "(ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) FROM orders WINDOW w AS (ORDER BY placed)",
    "SELECT CASE WHEN total > 50 THEN 'big' ELSE 'small' END, CASE (id) WHEN (1) THEN (2) ELSE (3) END FROM orders",
    "SELECT round(avg(total), 2), coalesce(nullif(min(id), 0), -1), CAST(sum(total) AS decimal(10, 2)) FROM orders",
    "SELECT id FROM orders UNION SELECT id FROM customers EXCEPT SELECT 3 INTERSECT SELECT 1 ORDER BY 1",
    "SELECT * FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id) AND id NOT IN (7, 8) "
    "AND (id, 1) IN (SELECT id, 1 FROM orders) AND NOT (id BETWEEN (5) AND 9) OR name NOT LIKE ('%a!_') ESCAPE '!'",
    "SELECT upper(trim(name)), substr(name, 1, 2), replace(name, 'a', 'b'), length(name) FROM customers",
    "SELECT id*-1, id%2, id<>-1, id<=+1, id!=2, 1.5e3, .5, id & 1, id << 1, ~id, NULL, TRUE FROM orders",
    "SELECT CURRENT_DATE, CURRENT_TIMESTAMP, date(placed) FROM orders",
    "SELECT 1 AS begin, 2 AS value, 3 AS year, 4 AS comment, 5 AS format FROM orders",
    "EXPLAIN SELECT * FROM orders WHERE id = 1",
    "EXPLAIN DELETE FROM orders",
    "SELECT count(*) FROM orders; SELECT count(*) FROM customers",
]
REPORTS = {
    "postgres": [
        *_REPORTS,
        "TABLE orders",
        "SELECT * FROM (TABLE orders) AS o",
        "(SELECT id FROM orders LIMIT 1) UNION ALL (SELECT 2) ORDER BY 1",
        "VALUES (1, 'a'), (2, 'b')",
        "SELECT v.n FROM (VALUES (1), (2)) AS v(n)",
        'SELECT "id" AS "Order ""No""" FROM public."orders"',
        "SELECT DISTINCT ON (customer_id) * FROM orders ORDER BY customer_id, placed DESC NULLS LAST",
        "SELECT date_trunc('month', placed), to_char(placed, 'YYYY-MM'), extract(dow FROM placed), age(placed), "
        "date_part('year', placed), placed AT TIME ZONE 'UTC' FROM orders WHERE placed > now() - interval '30 days' "
        "AND placed < DATE '2030-01-01' + INTERVAL '1' DAY OR placed > timestamp with time zone '2026-01-01'",
        "SELECT now() - interval '1 day' AS since, interval '2 hours' FROM orders ORDER BY interval '1 day' DESC",
        "SELECT total::numeric(8, 1), id::text, id::double precision, '{1}'::int[], status::character varying(9), "
        "placed::timestamptz, '1 day'::interval, 'orders'::regclass, placed::timestamp(0) without time zone FROM orders",
        "SELECT count(*) FILTER (WHERE status = 'paid'), percentile_cont(0.5) WITHIN GROUP (ORDER BY total), "
        "string_agg(DISTINCT status, ', ' ORDER BY status), array_agg(id ORDER BY id DESC), bool_or(id > 1) FROM orders",
        "SELECT status, grouping(status), sum(total) FROM orders GROUP BY ROLLUP (status), CUBE (id)",
        "SELECT status, sum(total) FROM orders GROUP BY GROUPING SETS ((status), ())",
        "SELECT details->>'channel', details->'tags'->0, details#>>'{tags,0}', details::jsonb @> '{}', "
        "details::jsonb ? 'tags', details::jsonb ?| array['a'], (details->>'n')::int FROM orders",
        "SELECT jsonb_build_object('id', id), json_agg(status ORDER BY placed), jsonb '{}' FROM orders GROUP BY id",
        "SELECT tag.value, e.key FROM orders o, json_array_elements_text(o.details->'tags') AS tag "
        "CROSS JOIN LATERAL json_each(o.details) e",
        "SELECT r.a FROM jsonb_to_recordset('[{\"a\": 1}]') AS r(a int, b varchar(5))",
        "SELECT d.day::date, count(o.id) FROM generate_series('2026-01-01'::date, '2026-01-03', '1 day') AS d(day) "
        "LEFT JOIN orders o ON o.placed::date = d.day GROUP BY 1",
        "SELECT n.n, u.tag, u.place FROM generate_series(1, 2) n, unnest(ARRAY['a']) WITH ORDINALITY u(tag, place)",
        "SELECT o.id, u.n FROM orders o CROSS JOIN LATERAL unnest(ARRAY[1, 2]) AS u(n)",
        "SELECT o.id, unnest(ARRAY[1, 2]) FROM orders o",
        "SELECT c.id, o.total FROM customers c LEFT JOIN LATERAL (SELECT * FROM orders LIMIT 1) o ON true",
        "SELECT (ARRAY[1, 2])[1], (ARRAY[1, 2])[1:2], ARRAY(SELECT 1), 1 = ANY (ARRAY[1]), 1 <> ALL (SELECT 2), "
        "ARRAY[1] && ARRAY[2], ROW(1, 2), 2 ^ 3",
        r"SELECT name ~ '^\w+$', name !~* 'x', name ILIKE ANY (ARRAY['a%']), name SIMILAR TO 'S%', E'it\'s\n', "
        "$$;'$$, $a$ $$ $a$, name || '!', name IS DISTINCT FROM 'a', name COLLATE \"C\" FROM customers",
        "SELECT substring(name FROM 1 FOR 2), position('a' IN name), trim(BOTH 'x' FROM name), left(name, 1), "
        "overlay(name PLACING 'x' FROM 1), split_part(name, ' ', 1), make_interval(days => 3) FROM customers",
        "WITH o AS MATERIALIZED (SELECT 1), p AS NOT MATERIALIZED (SELECT 2) SELECT * FROM o, p",
        "SELECT * FROM orders TABLESAMPLE SYSTEM (50) ORDER BY id FETCH FIRST 5 ROWS ONLY",
        "SELECT (placed, placed) OVERLAPS (now(), now()), current_user, current_schema() FROM ONLY orders",
        "SELECT to_tsvector('english', name) @@ plainto_tsquery('shop') FROM customers",
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'",
        "SELECT pg_size_pretty(pg_total_relation_size('orders')), version()",
        "SELECT 1 /* a /* nested */ ; comment */",
        "EXPLAIN (FORMAT JSON, COSTS off) SELECT 1",
        "EXPLAIN ANALYZE VERBOSE SELECT * FROM orders",
        "EXPLAIN (SELECT 1)",
        "SHOW search_path",
    ],
    "mysql": [
        *_REPORTS,
        "SELECT `id`, \"text\", 'a\\nb', _utf8mb4'x', x'41', @@version FROM `orders` LIMIT 0, 5 # it's done",
        "SELECT date_format(placed, '%Y-%m'), year(placed), datediff(now(), placed), timestampdiff(DAY, placed, now()),"
        " extract(YEAR FROM placed) FROM orders WHERE placed > date_sub(curdate(), INTERVAL 30 DAY) - INTERVAL (1) HOUR",
        "SELECT group_concat(DISTINCT status ORDER BY status SEPARATOR ', '), if(id > 1, 1, 0), ifnull(id, 0) "
        "FROM orders GROUP BY id WITH ROLLUP",
        "SELECT json_unquote(json_extract(details, '$.channel')), json_object('a', id), json_value(details, '$.a') "
        "FROM orders",
        "SELECT j.n FROM json_table('[1]', '$[*]' COLUMNS (n int PATH '$')) AS j",
        "SELECT CAST(id AS UNSIGNED), CAST(placed AS datetime(3)), convert(id, char(5)), convert(status USING utf8mb4),"
        " id DIV 2, id MOD 2, id <=> NULL, status REGEXP '^p', id XOR 1, BINARY status, char(65) FROM orders",
        "SELECT id 'number', concat (status, '!'), id = ANY (SELECT 1) FROM orders USE INDEX (PRIMARY)",
        "SELECT database(), 1 FROM DUAL",
        "EXPLAIN FORMAT=JSON SELECT * FROM orders",
        "SHOW TABLES",
        "SHOW DATABASES LIKE 'a%'",
        "SHOW FULL COLUMNS FROM orders",
        "SHOW CREATE TABLE `orders`",
        "DESCRIBE orders",
    ],
    "sqlite": [
        *_REPORTS,
        "VALUES (1, 'a'), (2, 'b')",
        "SELECT [id], `status`, \"total\", 'a\\', x'41' FROM main.orders WHERE id == 1 AND status IS NOT 'x'",
        "SELECT strftime('%Y-%m', placed), julianday('now') - julianday(placed), datetime(placed, '+1 day'), "
        "time(placed) FROM orders WHERE placed > date('now', '-30 days')",
        "SELECT group_concat(status, ', '), total(total), count(*) FILTER (WHERE id > 1), iif(1, 2, 3), "
        "printf('%.2f', total), CAST(id AS TEXT), CAST(id AS varchar(3)), status || '!' FROM orders",
        "SELECT details->>'$.channel', json_extract(details, '$.tags[0]'), t.value FROM orders, json_each(details) t",
        "SELECT * FROM customers WHERE name GLOB 'S*' AND boss_id NOTNULL ORDER BY name COLLATE NOCASE LIMIT 0, 5",
        "WITH n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT * FROM n",
        "SELECT name, sql FROM sqlite_master WHERE type = 'table'",
        "SELECT name FROM pragma_table_info('orders')",
        "PRAGMA table_info(orders)",
        "PRAGMA foreign_key_list('orders')",
        "EXPLAIN QUERY PLAN SELECT * FROM orders",
    ],
}
