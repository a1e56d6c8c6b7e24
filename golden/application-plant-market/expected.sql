-- The numbers of id_of follow no order, so rows are told apart by what their keys lead to.
-- The user spam is filtered, which drops the product that they sold, which empties ivy's pin.
SELECT u.handle, u.email, u.role, inviter.handle, u.pinned_product_id IS NULL, title, u.created_at
FROM users AS u
LEFT JOIN users AS inviter ON inviter.id = u.invited_by_id
LEFT JOIN products ON products.id = u.pinned_product_id
ORDER BY 1;
--> fern|fern@example.com|admin|∅|f|Monstera cutting|2025-01-05 09:00:00.12
--> ivy|ivy@example.org|member|fern|t|∅|2025-02-11 17:30:00
--> rowan|rowan@example.net|member|∅|t|∅|2025-03-20 12:00:00

SELECT follower.handle, followed.handle
FROM follows
LEFT JOIN users AS follower ON follower.id = follower_id
LEFT JOIN users AS followed ON followed.id = followed_id
ORDER BY 1, 2;
--> fern|ivy
--> fern|rowan
--> ivy|fern

SELECT title, price, handle, position, file
FROM products LEFT JOIN users ON users.id = seller_id FULL JOIN photos ON product_id = products.id
ORDER BY 1, 4;
--> Clay pot|4.00|ivy|∅|∅
--> Monstera cutting|12.50|fern|0|monstera-1.jpg
--> Monstera cutting|12.50|fern|1|monstera-2.jpg

-- No order loses a line. The dropped product is still in the source, so its line keeps a title.
SELECT number, handle, items_count, quantity, item.title, products.title
FROM orders
LEFT JOIN users ON users.id = buyer_id
FULL JOIN order_items AS item ON order_id = orders.id
LEFT JOIN products ON products.id = product_id
ORDER BY 1, 4;
--> A-1|rowan|3|1|Clay pot|Clay pot
--> A-1|rowan|3|2|Monstera cutting|Monstera cutting
--> A-2|ivy|5|1|Miracle seeds|∅
--> A-2|ivy|5|4|∅|∅
--> A-3|∅|5|5|Clay pot|Clay pot

-- A reply to a comment that is gone is dropped, and so is the reply to that one.
SELECT c.body, c.stars, title, handle, parent.body
FROM comments AS c
LEFT JOIN products ON products.id = c.product_id
LEFT JOIN users ON users.id = c.author_id
LEFT JOIN comments AS parent ON parent.id = c.parent_id
ORDER BY c.body COLLATE "C";
--> Rooted in a week|5|Monstera cutting|rowan|∅
--> Sadly not|∅|Monstera cutting|fern|Safe for cats?
--> Safe for cats?|∅|Monstera cutting|ivy|∅
--> Sturdy|4|Clay pot|∅|∅

SELECT count(*) FROM _ferry_dlq;
--> 0
SELECT count(*), bool_and(convalidated) FROM pg_constraint WHERE contype = 'f' AND conrelid::regclass::text !~ '^_ferry';
--> 12|t

-- Each old id keeps its number, and the application's next one is past them all.
CREATE VIEW numbered AS SELECT value, handle, id FROM _ferry_ids JOIN users USING (id) WHERE tag = 'user';
CREATE TABLE first_numbers AS TABLE numbered;
SELECT nextval('users_id_seq') > max(id) FROM _ferry_ids WHERE tag = 'user';
--> t

-- run --fresh
SELECT value, handle FROM numbered NATURAL JOIN first_numbers ORDER BY 1;
--> 67a000000000000000000001|fern
--> 67a000000000000000000002|ivy
--> 67a000000000000000000003|rowan
