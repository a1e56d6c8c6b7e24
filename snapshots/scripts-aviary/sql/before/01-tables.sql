SET client_encoding = 'UTF8';
SELECT pg_catalog.set_config('search_path', '', false);

CREATE SCHEMA field;
CREATE DOMAIN field.weight AS bigint CHECK (VALUE > 0);
CREATE TYPE field.size AS ENUM ('small', 'large');
CREATE FUNCTION field.size_of(grams bigint) RETURNS field.size IMMUTABLE
BEGIN ATOMIC
  SELECT CASE WHEN grams < 100 THEN 'small'::field.size ELSE 'large' END;
END;
CREATE TABLE public.birds (
  ring bigint NOT NULL,
  grams field.weight,
  size field.size GENERATED ALWAYS AS (field.size_of(grams)) STORED
);
