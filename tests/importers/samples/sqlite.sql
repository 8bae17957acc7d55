PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE customer (id INTEGER PRIMARY KEY AUTOINCREMENT, email TEXT NOT NULL UNIQUE ON CONFLICT FAIL, note);
INSERT INTO customer VALUES(1,'ann@secret.example',NULL);
INSERT INTO customer VALUES(2,'bob@secret.example',replace('secret; it''s (open','\n',char(10)));
INSERT INTO customer VALUES(3,'cyd@secret.example',NULL);
INSERT INTO customer VALUES(4,'dee@secret.example',NULL);
CREATE TABLE IF NOT EXISTS "order" (
  id INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customer, /* who; and why */
  status TEXT NOT NULL CHECK (status IN ('new', 'paid')),
  placed DATETIME NOT NULL DEFAULT (datetime('now'))
);
INSERT INTO "order" VALUES(1,1,'new','2026-01-05 10:00:00');
INSERT INTO "order" VALUES(2,1,'paid','2026-01-06 10:00:00');
INSERT INTO "order" VALUES(3,1,'paid','2026-01-07 10:00:00');
INSERT INTO "order" VALUES(4,2,'paid','2026-01-08 10:00:00');
INSERT INTO "order" VALUES(5,3,'paid','2026-01-09 10:00:00');
CREATE TABLE [product] ([id] INTEGER PRIMARY KEY, `price` NUMERIC(8,2) NOT NULL);
INSERT INTO product VALUES(1,9.5),(2,19),(3,5.25);
CREATE TABLE line (
  order_id INTEGER REFERENCES "order" (id) ON DELETE CASCADE,
  product_id INTEGER REFERENCES product (id),
  PRIMARY KEY (order_id, product_id)
) WITHOUT ROWID;
INSERT INTO line VALUES(1,1),(1,2),(2,1),(3,1),(4,1),(5,1);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('customer',4);
CREATE TRIGGER touched AFTER UPDATE ON "order" BEGIN
  UPDATE product SET price = CASE WHEN price > 1 THEN price ELSE 1 END;
  INSERT INTO product VALUES (9, 1.00);
END;
CREATE INDEX order_placed ON "order" (placed DESC);
CREATE VIEW paid AS SELECT id FROM "order" WHERE status = 'paid';
COMMIT;
