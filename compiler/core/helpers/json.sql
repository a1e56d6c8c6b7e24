-- What type_of() gives for a value in Extended JSON.
CREATE OR REPLACE FUNCTION pg_temp.json_kind(j jsonb) RETURNS text IMMUTABLE
RETURN CASE coalesce(jsonb_typeof(j), 'null')
  WHEN 'boolean' THEN 'bool'
  WHEN 'object' THEN CASE
    WHEN j ? '$oid' THEN 'objectid'
    WHEN j ? '$date' THEN 'date'
    WHEN j ? '$binary' THEN 'binary'
    WHEN j ?| '{$numberDecimal,$numberDouble,$numberLong,$numberInt}' THEN 'number'
    ELSE 'object'
  END
  ELSE coalesce(jsonb_typeof(j), 'null')
END;

-- The string or ObjectId that json holds; null for any other kind.
CREATE OR REPLACE FUNCTION pg_temp.json_text(j jsonb) RETURNS text IMMUTABLE
RETURN CASE WHEN jsonb_typeof(j) = 'string' THEN j #>> '{}' ELSE j ->> '$oid' END;

-- The number that Extended JSON spells as text.
CREATE OR REPLACE FUNCTION pg_temp.tagged_number(j jsonb) RETURNS numeric IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
  t text := coalesce(j ->> '$numberDecimal', j ->> '$numberDouble', j ->> '$numberLong', j ->> '$numberInt');
BEGIN
  RETURN CASE WHEN t IN ('NaN', 'Infinity', '-Infinity') THEN t::numeric ELSE pg_temp.text_to_decimal(t) END;
END $$;

-- The number that json holds; null for any other kind.
CREATE OR REPLACE FUNCTION pg_temp.json_number(j jsonb) RETURNS numeric IMMUTABLE
RETURN CASE WHEN jsonb_typeof(j) = 'number' THEN j::numeric ELSE pg_temp.tagged_number(j) END;

-- The bool that json holds; null for any other kind.
CREATE OR REPLACE FUNCTION pg_temp.json_bool(j jsonb) RETURNS boolean IMMUTABLE
RETURN CASE WHEN jsonb_typeof(j) = 'boolean' THEN j::boolean END;

-- The array that json holds; null for any other kind.
CREATE OR REPLACE FUNCTION pg_temp.json_list(j jsonb) RETURNS jsonb IMMUTABLE
RETURN CASE WHEN jsonb_typeof(j) = 'array' THEN j END;

-- The object that json holds; null for any other kind.
CREATE OR REPLACE FUNCTION pg_temp.json_fields(j jsonb) RETURNS jsonb IMMUTABLE
RETURN CASE WHEN pg_temp.json_kind(j) = 'object' THEN j END;

-- The date that json holds; null for any other kind.
CREATE OR REPLACE FUNCTION pg_temp.json_instant(j jsonb) RETURNS timestamptz STABLE
RETURN CASE
  WHEN jsonb_typeof(j -> '$date') = 'string' THEN pg_temp.text_to_instant(j ->> '$date', 'UTC')
  ELSE pg_temp.from_epoch(pg_temp.json_number(j -> '$date') * 0.001)
END;

-- The bytes that json holds; null for any other kind.
CREATE OR REPLACE FUNCTION pg_temp.json_binary(j jsonb) RETURNS bytea IMMUTABLE
RETURN CASE WHEN j #>> '{$binary,base64}' ~ '^[A-Za-z0-9+/]*={0,2}$' AND length(j #>> '{$binary,base64}') % 4 = 0
  THEN decode(j #>> '{$binary,base64}', 'base64') END;

-- The binary of subtype 4 that json holds; null for any other, whose byte order is unknown.
CREATE OR REPLACE FUNCTION pg_temp.json_uuid(j jsonb) RETURNS uuid IMMUTABLE
RETURN CASE WHEN j #>> '{$binary,subType}' IN ('04', '4') THEN pg_temp.binary_to_uuid(pg_temp.json_binary(j)) END;

-- The whole number that json holds, as a number or as digits. A float beyond 2^53 may have been rounded, and gives null.
CREATE OR REPLACE FUNCTION pg_temp.json_to_whole(j jsonb) RETURNS numeric IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
  RETURN CASE jsonb_typeof(j)
    WHEN 'number' THEN CASE WHEN scale(j::numeric) = 0 OR abs(j::numeric) <= 9007199254740992 THEN pg_temp.in_scale(j::numeric, 0) END
    WHEN 'string' THEN pg_temp.text_to_whole(j #>> '{}')
    ELSE pg_temp.in_scale(pg_temp.tagged_number(j), 0)
  END;
END $$;

-- int() of json: a whole number, digits or a bool; null for anything else.
CREATE OR REPLACE FUNCTION pg_temp.json_to_int(j jsonb) RETURNS bigint IMMUTABLE
RETURN CASE jsonb_typeof(j)
  WHEN 'number' THEN CASE WHEN scale(j::numeric) = 0
    THEN pg_temp.whole_to_int(j::numeric) ELSE pg_temp.whole_to_int(pg_temp.json_to_whole(j)) END
  WHEN 'boolean' THEN j::boolean::integer
  -- Postgres cannot inline this call, so null is spared it.
  ELSE CASE WHEN j IS NOT NULL THEN pg_temp.whole_to_int(pg_temp.json_to_whole(j)) END
END;

-- json_to_int() of a value that has passed its check, which a number need not go through twice.
CREATE OR REPLACE FUNCTION pg_temp.checked_json_to_int(j jsonb) RETURNS bigint IMMUTABLE
RETURN CASE WHEN jsonb_typeof(j) = 'number' THEN j::bigint ELSE pg_temp.json_to_int(j) END;

-- The number that json holds, as a number or as text; null for anything else.
CREATE OR REPLACE FUNCTION pg_temp.json_to_decimal(j jsonb) RETURNS numeric IMMUTABLE
RETURN CASE WHEN jsonb_typeof(j) = 'string' THEN pg_temp.text_to_decimal(j #>> '{}') ELSE pg_temp.json_number(j) END;

-- The nearest float64 to the number that json holds, as a number or as text; null for anything else.
CREATE OR REPLACE FUNCTION pg_temp.json_to_float(j jsonb) RETURNS double precision IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
  n numeric := pg_temp.json_to_decimal(j);
BEGIN
  RETURN CASE WHEN n = 0 AND j ->> '$numberDouble' LIKE '-%' THEN '-0' ELSE pg_temp.to_float64(n) END;
END $$;

-- Likewise, but null if the number would be rounded. What was a float64 already has a fraction, and never is.
CREATE OR REPLACE FUNCTION pg_temp.json_to_float64(j jsonb) RETURNS double precision IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
  n numeric := pg_temp.json_to_decimal(j);
  x double precision := pg_temp.json_to_float(j);
BEGIN
  RETURN CASE WHEN x::text::numeric = n OR jsonb_typeof(j) = 'number' AND scale(n) > 0 AND abs(n) > 1e15 THEN x END;
END $$;

-- The float32 that reads as the number that json holds; null if it would be rounded.
CREATE OR REPLACE FUNCTION pg_temp.json_to_float32(j jsonb) RETURNS real IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
  x real := pg_temp.narrow_float(pg_temp.json_to_float(j));
BEGIN
  RETURN CASE WHEN x::text::numeric = pg_temp.json_to_decimal(j) THEN x END;
END $$;

-- The bool that json holds, as a bool or as text; null for anything else.
CREATE OR REPLACE FUNCTION pg_temp.json_to_bool(j jsonb) RETURNS boolean IMMUTABLE
RETURN pg_temp.text_to_bool(j #>> '{}');

-- The UUID that json holds, as binary or as text; null for anything else.
CREATE OR REPLACE FUNCTION pg_temp.json_to_uuid(j jsonb) RETURNS uuid IMMUTABLE
RETURN coalesce(pg_temp.text_to_uuid(pg_temp.json_text(j)), pg_temp.json_uuid(j));

-- The day that json holds, as a date or as text; null for anything else.
CREATE OR REPLACE FUNCTION pg_temp.json_to_date(j jsonb) RETURNS date STABLE
RETURN coalesce(pg_temp.text_to_date(pg_temp.json_text(j)), timezone('UTC', pg_temp.json_instant(j))::date);

-- The time that json holds, as a date or as text; null for anything else.
CREATE OR REPLACE FUNCTION pg_temp.json_to_instant(j jsonb, zone text) RETURNS timestamptz STABLE
RETURN coalesce(pg_temp.json_instant(j), pg_temp.text_to_instant(pg_temp.json_text(j), zone));

-- string() of json: the text of what it holds, and JSON for an array or an object.
CREATE OR REPLACE FUNCTION pg_temp.json_to_text(j jsonb) RETURNS text STABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
  IF jsonb_typeof(j) = 'number' THEN RETURN trim_scale(j::numeric); END IF;
  IF jsonb_typeof(j) <> 'object' THEN RETURN j #>> '{}'; END IF;
  RETURN coalesce(
    j ->> '$oid',
    pg_temp.tagged_number(j)::text,
    pg_temp.time_text(timezone('UTC', pg_temp.json_instant(j)), 'Z'),
    pg_temp.json_uuid(j)::text,
    j::text);
END $$;

-- The text that uuid_of() hashes for json: the same as for the value that it holds.
CREATE OR REPLACE FUNCTION pg_temp.json_identity(j jsonb) RETURNS text STABLE
RETURN coalesce(
  trim_scale(pg_temp.json_number(j))::text,
  pg_temp.json_uuid(j)::text,
  encode(pg_temp.json_binary(j), 'hex'),
  pg_temp.json_to_text(j));

-- A number in Extended JSON, which tags NaN and the infinities.
CREATE OR REPLACE FUNCTION pg_temp.number_json(n numeric, tag text) RETURNS jsonb STABLE
RETURN CASE WHEN abs(n) >= 'Infinity' THEN jsonb_build_object(tag, n::text) ELSE to_jsonb(n) END;

-- A float, given as its text, in Extended JSON, which also tags a negative zero.
CREATE OR REPLACE FUNCTION pg_temp.float_json(digits text) RETURNS jsonb STABLE
RETURN CASE digits WHEN '-0' THEN '{"$numberDouble": "-0.0"}' ELSE pg_temp.number_json(digits::numeric, '$numberDouble') END;

-- An instant in Extended JSON.
CREATE OR REPLACE FUNCTION pg_temp.instant_json(t timestamptz) RETURNS jsonb STABLE
RETURN CASE
  WHEN t >= '1970-01-01Z' AND t < '10000-01-01Z'
    THEN jsonb_build_object('$date', regexp_replace(pg_temp.time_text(timezone('UTC', t), 'Z'), '([.]000)?000Z', 'Z'))
  WHEN isfinite(t) THEN jsonb_build_object('$date', jsonb_build_object('$numberLong', trim_scale(extract(epoch FROM t) * 1000)::text))
  ELSE to_jsonb(t)
END;

-- Bytes in Extended JSON.
CREATE OR REPLACE FUNCTION pg_temp.binary_json(bytes bytea) RETURNS jsonb STABLE STRICT
RETURN jsonb_build_object('$binary', jsonb_build_object('base64', replace(encode(bytes, 'base64'), chr(10), ''), 'subType', '00'));

-- One spelling for each value that json can hold, so that = compares values and kinds.
CREATE OR REPLACE FUNCTION pg_temp.comparable(j jsonb) RETURNS jsonb STABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
  IF jsonb_typeof(j) <> 'object' THEN RETURN nullif(j, 'null'); END IF;
  RETURN coalesce(
    j -> '$oid',
    pg_temp.number_json(pg_temp.tagged_number(j), '$numberDouble'),
    pg_temp.instant_json(pg_temp.json_instant(j)),
    to_jsonb(pg_temp.json_uuid(j)),
    j);
END $$;

-- The element at an index from 0. Postgres would take a scalar for an array of one.
CREATE OR REPLACE FUNCTION pg_temp.json_element(j jsonb, index integer) RETURNS jsonb IMMUTABLE
RETURN pg_temp.json_list(j) -> index;

-- The element at an index from 0, whatever the array's bounds.
CREATE OR REPLACE FUNCTION pg_temp.element(list anyarray, index integer) RETURNS anyelement IMMUTABLE LANGUAGE sql
AS $$ SELECT CASE WHEN index < cardinality(list) THEN list[array_lower(list, 1) + index] END $$;

-- as_array() of json.
CREATE OR REPLACE FUNCTION pg_temp.as_array(j jsonb) RETURNS jsonb STABLE
RETURN CASE coalesce(jsonb_typeof(j), 'null') WHEN 'array' THEN j WHEN 'null' THEN '[]' ELSE jsonb_build_array(j) END;

-- entries(): an object's fields as {k, v}, in code-point order.
CREATE OR REPLACE FUNCTION pg_temp.entries(j jsonb) RETURNS jsonb STABLE STRICT
RETURN (SELECT coalesce(jsonb_agg(jsonb_build_object('k', key, 'v', value) ORDER BY key COLLATE "C"), '[]') FROM jsonb_each(j));

-- -1, 0 or 1 for two numbers, texts, bools or dates; null for any other pair.
CREATE OR REPLACE FUNCTION pg_temp.json_order(a jsonb, b jsonb) RETURNS integer STABLE
RETURN sign(coalesce(
  numeric_cmp(pg_temp.json_number(a), pg_temp.json_number(b)),
  bttextcmp(pg_temp.json_text(a) COLLATE "C", pg_temp.json_text(b)),
  btboolcmp(pg_temp.json_bool(a), pg_temp.json_bool(b)),
  timestamptz_cmp(pg_temp.json_instant(a), pg_temp.json_instant(b))));

-- The elements of the arrays in an array, as one array.
CREATE OR REPLACE FUNCTION pg_temp.flatten(j jsonb) RETURNS jsonb IMMUTABLE
RETURN jsonb_path_query_array(j, 'strict $[*] ? (@.type() == "array") [*]');

-- Whether parsing kept every key of the text, of which it drops the first if one is repeated. It counts the strings.
CREATE OR REPLACE FUNCTION pg_temp.has_every_key(parsed jsonb, t text) RETURNS boolean IMMUTABLE
RETURN regexp_count(parsed::text, '"([^"\\]|\\.)*"') = regexp_count(t, '"([^"\\]|\\.)*"');

-- array_distinct() of an array.
CREATE OR REPLACE FUNCTION pg_temp.array_distinct(list anyarray) RETURNS anyarray IMMUTABLE STRICT LANGUAGE sql AS $$
  SELECT ARRAY(
    SELECT element
    FROM (
      SELECT DISTINCT ON (element) unnest(list) AS element, generate_series(1, cardinality(list)) AS place
      ORDER BY element, place) AS firsts
    ORDER BY place) $$;

-- array_distinct() of json, whose elements compare by value and kind.
CREATE OR REPLACE FUNCTION pg_temp.json_distinct(j jsonb) RETURNS jsonb STABLE STRICT
RETURN to_jsonb(ARRAY(
  SELECT element
  FROM (
    SELECT DISTINCT ON (pg_temp.comparable(element)) element, place
    FROM jsonb_array_elements(pg_temp.json_list(j)) WITH ORDINALITY AS elements (element, place)
    ORDER BY pg_temp.comparable(element), place) AS firsts
  ORDER BY place));

-- object() of keys that are computed; null if one is null or repeated.
CREATE OR REPLACE FUNCTION pg_temp.object_of(keys text[], members jsonb) RETURNS jsonb STABLE
RETURN (
  SELECT jsonb_object_agg(key, members -> (place - 1)::integer)
  FROM unnest(keys) WITH ORDINALITY AS pairs (key, place)
  WHERE key IS NOT NULL
  HAVING count(DISTINCT key) = cardinality(keys));
