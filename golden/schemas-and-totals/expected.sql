-- The wreck is left out, and Skua's length has a second decimal.
SELECT * FROM harbour.boats ORDER BY id;
--> 1|Tern|1998|7.5|2|130|f|{"name": "Tern", "berth": 1}
--> 2|Auk|∅|11.0|1|∅|t|{"name": "Auk", "berth": 2}
--> 4|Gull|∅|5.0|0|∅|∅|{"name": "Gull", "berth": 4}

SELECT * FROM billing.invoices ORDER BY id;
--> 10|1|2026-02-28|20
--> 11|1|2026-07-03|35
--> 12|2|2026-04-01|25

SELECT flow, source_id, error ~ 'not exactly', error ~ 'no row of harbour.boats' FROM _ferry_dlq ORDER BY flow;
--> boats|[3]|t|f
--> invoices|[13]|f|t

DELETE FROM harbour.boats WHERE id = 1;
SELECT id FROM billing.invoices;
--> 12
