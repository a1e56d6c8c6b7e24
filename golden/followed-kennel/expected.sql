-- A one-time run of a plan that can be followed leaves no origins behind.
SELECT * FROM dogs ORDER BY chip;
--> A7|Kennel club|collie|18
--> B2|∅|collie|21

SELECT * FROM tricks ORDER BY dog_id, n;
--> 1|0|sit
--> 1|1|roll

SELECT * FROM breeds;
--> collie

SELECT * FROM big_dogs;
--> B2

SELECT * FROM walks ORDER BY dog;
--> 1|30
--> 1|30
--> 2|45

SELECT source_id FROM _ferry_dlq;
--> [3]

-- replay
SELECT count(*) FROM pg_class WHERE relname ~ '^_ferry_(joined|links|held|letters|touched)';
--> 0
