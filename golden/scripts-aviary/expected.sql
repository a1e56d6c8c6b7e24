SELECT ring, size FROM birds ORDER BY ring;
--> 1|small
--> 2|large
SELECT count(*) FROM _ferry_dlq;
--> 1

-- run --fresh
TABLE field.counts;
--> 2
SELECT indexname FROM pg_indexes WHERE tablename IN ('birds', 'sightings') ORDER BY 1;
--> birds_pkey
--> wrens
SELECT conname, convalidated FROM pg_constraint WHERE contype = 'f';
--> sightings_ring_fkey|t
