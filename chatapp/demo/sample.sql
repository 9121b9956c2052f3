-- One transaction, so that a file holds all of the sample data or none of it.
-- It runs at each start, and adds only what is missing.
BEGIN;

CREATE TABLE IF NOT EXISTS products (sku TEXT PRIMARY KEY COLLATE NOCASE, name TEXT NOT NULL, price_cents INTEGER NOT NULL, stock INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer TEXT NOT NULL, status TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS order_lines (order_id INTEGER NOT NULL REFERENCES orders, sku TEXT NOT NULL REFERENCES products, quantity INTEGER NOT NULL, price_cents INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS refunds (id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders, amount_cents INTEGER NOT NULL, reason TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS outbox (id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders, recipient TEXT NOT NULL, message TEXT NOT NULL);
CREATE UNIQUE INDEX IF NOT EXISTS one_line_for_a_product ON order_lines (order_id, sku);

INSERT OR IGNORE INTO products VALUES
    ('MAT-01', 'Cork yoga mat', 8000, 24),
    ('MAT-02', 'Travel yoga mat', 4500, 0),
    ('BLOCK-01', 'Cork yoga block', 2000, 61),
    ('STRAP-01', 'Cotton yoga strap', 1250, 38),
    ('LEG-01', 'High-waist leggings', 6800, 17),
    ('TEE-01', 'Organic cotton T-shirt', 2900, 52),
    ('HOOD-01', 'Merino hoodie', 12000, 6);

INSERT OR IGNORE INTO orders VALUES
    (1041, 'customer-1041@example.com', 'delivered'),
    (1042, 'customer-1042@example.com', 'delivered'),
    (1043, 'customer-1043@example.com', 'shipped'),
    (1044, 'customer-1044@example.com', 'being packed'),
    (1045, 'customer-1045@example.com', 'lost in transit');

INSERT OR IGNORE INTO order_lines VALUES
    (1041, 'BLOCK-01', 2, 2000),
    (1042, 'MAT-01', 8, 8000),
    (1043, 'LEG-01', 1, 6800),
    (1043, 'TEE-01', 2, 2900),
    (1044, 'HOOD-01', 1, 12000),
    (1044, 'STRAP-01', 1, 1250),
    (1045, 'HOOD-01', 6, 12000);

COMMIT;
