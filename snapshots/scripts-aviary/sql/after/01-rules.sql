ALTER TABLE sightings ADD FOREIGN KEY (ring) REFERENCES birds;

CREATE FUNCTION field.census() RETURNS bigint LANGUAGE plpgsql AS $body$
BEGIN
-- step: only a comment
  RETURN (SELECT count(*) FROM public.birds);
END
$body$;
CREATE TABLE field.counts AS SELECT field.census() AS birds;
