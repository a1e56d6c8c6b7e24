-- An int from a sign and digits, between optional spaces; null for any other text, or if they are too many.
CREATE OR REPLACE FUNCTION pg_temp.read_int(t text) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN CASE
  WHEN t !~ '^ *[+-]?[0-9]+ *$' OR octet_length(t) > 1000 THEN NULL
  WHEN octet_length(t) < 19 OR t::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN t::bigint
END;

-- Whether the text is a number such as -1.5 or 2e10, between optional spaces.
CREATE OR REPLACE FUNCTION pg_temp.is_number(t text) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN t ~ '^ *[+-]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][+-]?[0-9]{1,3})? *$' AND octet_length(t) <= 1000;

-- A number of any size; null for any other text. Plain digits, the commonest, take a shorter way.
CREATE OR REPLACE FUNCTION pg_temp.read_number(t text) RETURNS numeric IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN octet_length(t) <= 1000 AND t ~ '^-?[0-9]+[.]?[0-9]*$' OR pg_temp.is_number(t) THEN t::numeric END;

-- A number that fits numeric(digits, places) once it is rounded; null for any other text. Short ones take a shorter way.
CREATE OR REPLACE FUNCTION pg_temp.read_decimal(t text, digits integer, places integer) RETURNS numeric IMMUTABLE PARALLEL SAFE
RETURN CASE
  WHEN octet_length(t) <= digits - places AND t ~ '^-?[0-9]+[.]?[0-9]*$' THEN t::numeric
  WHEN NOT pg_temp.is_number(t) THEN NULL
  WHEN abs(t::numeric) < (repeat('9', digits - places) || '.' || repeat('9', places) || '5')::numeric THEN t::numeric
END;

-- A bool from one of these words, in any case and between optional spaces; null for any other text.
CREATE OR REPLACE FUNCTION pg_temp.read_bool(t text) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN t ~* '^ *(?:true|t|yes|y|on|1|false|f|no|n|off|0) *$' THEN t::boolean END;

-- Whether text is an ISO 8601 date whose time, if any, ends as `ending` says. `time_count` is '?' if it may have none.
CREATE OR REPLACE FUNCTION pg_temp.is_iso(t text, ending text, time_count text) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN CASE
  WHEN t !~ (
    '^[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])'
    || '(?:[Tt ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]{1,12})?)?' || ending || ')' || time_count || '$'
  ) OR t LIKE '0000%' THEN false
  WHEN substr(t, 9, 2)::integer <= 28 THEN true
  ELSE substr(t, 9, 2)::integer
    = extract(day FROM make_date(left(t, 4)::integer, substr(t, 6, 2)::integer, 1) + substr(t, 9, 2)::integer - 1)
END;

-- An ISO 8601 date or time without an offset; null for any other text.
CREATE OR REPLACE FUNCTION pg_temp.read_wall_clock(t text) RETURNS timestamp STABLE PARALLEL SAFE
RETURN CASE WHEN pg_temp.is_iso(t, 'Z?', '?') THEN t::timestamp END;

-- An ISO 8601 time with Z or an offset, in UTC; null for any other text.
CREATE OR REPLACE FUNCTION pg_temp.read_instant(t text) RETURNS timestamp STABLE PARALLEL SAFE
RETURN CASE
  WHEN pg_temp.is_iso(t, '(?:Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)', '') THEN t::timestamptz AT TIME ZONE 'UTC'
END;

-- An ISO 8601 date or time, with an offset or without, in UTC; null for any other text.
CREATE OR REPLACE FUNCTION pg_temp.read_time(t text) RETURNS timestamp STABLE PARALLEL SAFE
RETURN CASE
  WHEN NOT pg_temp.is_iso(t, '(?:Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)?', '?') THEN NULL
  WHEN t ~ ':.*[+-]' THEN t::timestamptz AT TIME ZONE 'UTC'
  ELSE t::timestamp
END;
