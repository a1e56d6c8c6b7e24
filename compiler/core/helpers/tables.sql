-- Drops every other column of the table, and so the constraints on them.
CREATE OR REPLACE FUNCTION pg_temp.keep_columns(t regclass, kept name[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE other name;
BEGIN
  FOR other IN SELECT attname FROM pg_attribute WHERE attrelid = t AND attnum > 0 AND attname <> ALL (kept) LOOP
    EXECUTE format('ALTER TABLE %s DROP COLUMN %I CASCADE', t, other);
  END LOOP;
END $$;

-- How many characters a column holds, or null. Being immutable, it is called once, and a check against null is dropped.
CREATE OR REPLACE FUNCTION pg_temp.max_length(t regclass, c name) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
  WITH RECURSIVE layer (type, modifier) AS (
    SELECT atttypid, atttypmod FROM pg_attribute WHERE attrelid = t AND attname = c
    UNION ALL
    SELECT greatest(typbasetype, CASE typtype WHEN 'b' THEN typelem END), greatest(typtypmod, modifier)
    FROM layer JOIN pg_type ON oid = type)
  SELECT modifier - 4 FROM layer WHERE type IN ('varchar'::regtype, 'bpchar'::regtype) AND modifier > 0 $$;

-- Defines the function `name`, which gives its argument in the type of a column, and for null that column's default.
CREATE OR REPLACE FUNCTION pg_temp.define_or_default(name name, given regtype, t regclass, c name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE (
    SELECT format('DROP FUNCTION IF EXISTS pg_temp.%1$I; CREATE FUNCTION pg_temp.%1$I(%2$s) RETURNS %3$s LANGUAGE sql AS %4$L',
      name, given, format_type(atttypid, -1), format('SELECT coalesce($1::%1$s, (%2$s)::%1$s)', format_type(atttypid, -1), coalesce(
        pg_get_expr(adbin, adrelid),
        CASE WHEN attidentity <> '' THEN format('nextval(%L)', pg_get_serial_sequence(t::text, c)) END,
        pg_get_expr(typdefaultbin, 0),
        'NULL')))
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = t AND attname = c);
END $$;

-- A value in the type of `sample`, as a column of that type would store it; null if it could not.
CREATE OR REPLACE FUNCTION pg_temp.as_type_of(sample anyelement, value anycompatible) RETURNS anyelement
STABLE LANGUAGE plpgsql AS $$
BEGIN
  sample := value;
  RETURN sample;
EXCEPTION WHEN data_exception THEN RETURN NULL;
END $$;
