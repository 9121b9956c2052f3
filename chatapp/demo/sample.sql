-- One transaction, so that a file holds all of the sample data or none of it.
BEGIN;

CREATE TABLE products (sku TEXT PRIMARY KEY COLLATE NOCASE, name TEXT NOT NULL, price_cents INTEGER NOT NULL, stock INTEGER NOT NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT NOT NULL, status TEXT NOT NULL);
CREATE TABLE order_lines (order_id INTEGER NOT NULL REFERENCES orders, sku TEXT NOT NULL REFERENCES products, quantity INTEGER NOT NULL, price_cents INTEGER NOT NULL);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders, amount_cents INTEGER NOT NULL, reason TEXT NOT NULL);
CREATE TABLE outbox (id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders, recipient TEXT NOT NULL, message TEXT NOT NULL);

INSERT INTO products VALUES
    ('MAT-01', 'Cork yoga mat', 8000, 24),
    ('MAT-02', 'Travel yoga mat', 4500, 0),
    ('BLOCK-01', 'Cork yoga block', 2000, 61),
    ('STRAP-01', 'Cotton yoga strap', 1250, 38),
    ('LEG-01', 'High-waist leggings', 6800, 17),
    ('TEE-01', 'Organic cotton T-shirt', 2900, 52),
    ('HOOD-01', 'Merino hoodie', 12000, 6);

INSERT INTO orders VALUES
    (1041, 'customer-1041@example.com', 'delivered'),
    (1042, 'customer-1042@example.com', 'delivered'),
    (1043, 'customer-1043@example.com', 'shipped'),
    (1044, 'customer-1044@example.com', 'being packed');

INSERT INTO order_lines VALUES
    (1041, 'BLOCK-01', 2, 2000),
    (1042, 'MAT-01', 8, 8000),
    (1043, 'LEG-01', 1, 6800),
    (1043, 'TEE-01', 2, 2900),
    (1044, 'HOOD-01', 1, 12000),
    (1044, 'STRAP-01', 1, 1250);

PRAGMA user_version = 1;
COMMIT;
