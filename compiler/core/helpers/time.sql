-- Whether the text is YYYY-MM-DD, and that day exists.
CREATE OR REPLACE FUNCTION pg_temp.is_date(t text) RETURNS boolean IMMUTABLE
RETURN t ~ '^[0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)$' AND t NOT LIKE '0000%'
  OR t ~ '^([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)-02-29$';

-- An ISO 8601 date; null for any other text.
CREATE OR REPLACE FUNCTION pg_temp.text_to_date(t text) RETURNS date STABLE
RETURN CASE WHEN pg_temp.is_date(t) THEN t::date END;

-- An ISO 8601 date or time, read in the zone if it has no offset; null for any other text.
CREATE OR REPLACE FUNCTION pg_temp.text_to_instant(t text, zone text) RETURNS timestamptz STABLE
RETURN CASE
  WHEN pg_temp.is_date(left(t, 10))
    AND substr(t, 11) ~ '^([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6}0{0,3})?)?(Z|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)?)?$'
  THEN CASE WHEN substr(t, 11) ~ '[Z+-]' THEN t::timestamptz ELSE timezone(zone, t::timestamp) END
END;

-- A time in ISO 8601, in UTC if it has no offset. Null unless it has one just where `has_offset` says so.
CREATE OR REPLACE FUNCTION pg_temp.parse_iso_time(t text, has_offset boolean) RETURNS timestamptz STABLE
RETURN CASE WHEN (substr(t, 11) ~ '[Z+-]') = has_offset THEN pg_temp.text_to_instant(t, 'UTC') END;

-- The instant so many seconds after 1970, to the microsecond; null outside the years that Postgres holds.
CREATE OR REPLACE FUNCTION pg_temp.from_epoch(seconds numeric) RETURNS timestamptz IMMUTABLE
RETURN CASE WHEN seconds BETWEEN -210866803200 AND 9224318015999.999999 THEN
  timezone('UTC', date '1970-01-01' + div(seconds, 86400)::integer + round(seconds % 86400 * 1000000) * interval '1 microsecond')
END;

-- The seconds after 1970 that a number of this unit stands for; null if its size is that of another unit.
CREATE OR REPLACE FUNCTION pg_temp.epoch_seconds(n numeric, unit text) RETURNS numeric IMMUTABLE
RETURN CASE
  WHEN abs(n) >= 5e12 THEN NULL
  WHEN abs(n) >= 2e6 AND abs(n) < 3e6 THEN CASE WHEN unit = 'julian' THEN round((n - 2440587.5) * 86400, 3) END
  WHEN unit = 's' AND abs(n) < 5e9 THEN n
  WHEN unit = 'ms' AND (abs(n) >= 5e9 OR abs(n) < 1e8) THEN n * 0.001
END;

-- The second at which an ObjectId was made; null for any other text.
CREATE OR REPLACE FUNCTION pg_temp.oid_time(id text) RETURNS timestamptz IMMUTABLE
RETURN CASE WHEN id ~ '^[0-9a-fA-F]{24}$' THEN to_timestamp(('x' || left(id, 8))::bit(32)::bigint) END;

-- A time in ISO 8601 with six decimals, followed by its zone's mark.
CREATE OR REPLACE FUNCTION pg_temp.time_text(t timestamp, mark text) RETURNS text STABLE
RETURN coalesce(to_char(t, 'YYYY-MM-DD"T"HH24:MI:SS.US') || mark || CASE WHEN t < '0001-01-01' THEN ' BC' ELSE '' END, t::text);

-- The time that a format spells: `fields` has the strftime letter of each of the pattern's groups. Null if there is none.
CREATE OR REPLACE FUNCTION pg_temp.parse_time(t text, pattern text, fields text, zone text) RETURNS timestamptz
STABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
  parts text[] := regexp_match(lower(t COLLATE "C"), pattern);
  year integer := coalesce(parts[strpos(fields, 'Y')]::integer, (parts[strpos(fields, 'y')]::integer + 31) % 100 + 1969);
  month integer := coalesce(
    parts[strpos(fields, 'm')]::integer,
    strpos('jan feb mar apr may jun jul aug sep oct nov dec', left(parts[strpos(fields, 'b')], 3)) / 4 + 1,
    1);
  day integer := coalesce(parts[strpos(fields, 'd')], parts[strpos(fields, 'j')], '1');
  hour integer := coalesce(
    parts[strpos(fields, 'H')]::integer,
    parts[strpos(fields, 'I')]::integer % 12 + CASE parts[strpos(fields, 'p')] WHEN 'pm' THEN 12 ELSE 0 END,
    0);
  shift text := replace(parts[strpos(fields, 'z')], ':', '');
  clock timestamp;
BEGIN
  IF parts IS NULL OR year = 0 THEN RETURN NULL; END IF;
  clock := make_date(year, month, 1) + (day - 1) + make_time(
    hour,
    coalesce(parts[strpos(fields, 'M')]::integer, 0),
    concat(coalesce(parts[strpos(fields, 'S')], '0'), '.', parts[strpos(fields, 'f')], '0')::double precision);
  IF extract(year FROM clock) <> year OR strpos(fields, 'j') = 0 AND extract(month FROM clock) <> month
    OR left(parts[strpos(fields, 'a')], 3) <> to_char(clock, 'dy') THEN
    RETURN NULL;
  END IF;
  IF shift IS NULL THEN RETURN timezone(zone, clock); END IF;
  RETURN timezone(CASE shift WHEN 'z' THEN '0' ELSE overlay(rpad(shift, 5, '0') PLACING ':' FROM 4 FOR 0) END::interval, clock);
END $$;

-- False for an ISO 8601 time with no offset that a clock change in the zone skips.
CREATE OR REPLACE FUNCTION pg_temp.clock_shows(t text, zone text) RETURNS boolean STABLE
RETURN substr(t, 11) ~ '[Z+-]' OR timezone(zone, pg_temp.text_to_instant(t, zone)) = timezone('UTC', pg_temp.text_to_instant(t, 'UTC'));

-- The start of a day in the zone; null outside the years that a timestamp holds.
CREATE OR REPLACE FUNCTION pg_temp.midnight(day date, zone text) RETURNS timestamptz IMMUTABLE
RETURN CASE WHEN day BETWEEN '4714-11-25 BC' AND '294276-12-30' OR NOT isfinite(day) THEN timezone(zone, day::timestamp) END;

-- The seconds in an hour or a smaller unit; null for a day or a larger one, whose length varies.
CREATE OR REPLACE FUNCTION pg_temp.seconds_in(unit text) RETURNS numeric IMMUTABLE
RETURN CASE unit WHEN 'hour' THEN 3600 WHEN 'minute' THEN 60 WHEN 'second' THEN 1 WHEN 'millisecond' THEN 0.001 END;

-- date_add(): days and larger units go by the zone's calendar. Null out of range, or for a part of such a unit.
CREATE OR REPLACE FUNCTION pg_temp.date_add(t timestamptz, n numeric, unit text, zone text) RETURNS timestamptz
STABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
  seconds numeric := pg_temp.seconds_in(unit);
BEGIN
  -- Postgres 15 does not notice every overflow of an interval.
  IF abs(n) > 1e17 OR seconds IS NULL AND (abs(n) > 1.5e8 OR n <> trunc(n)) THEN RETURN NULL; END IF;
  IF n = 0 OR NOT isfinite(t) THEN RETURN t; END IF;
  IF seconds IS NOT NULL THEN RETURN pg_temp.from_epoch(round(extract(epoch FROM t) + n * seconds, 6)); END IF;
  BEGIN
    RETURN timezone(zone, timezone(zone, t) + n * CASE unit WHEN 'quarter' THEN '3 months' ELSE '1 ' || unit END::interval);
  EXCEPTION WHEN data_exception THEN RETURN NULL;
  END;
END $$;

-- date_diff(): the whole units from b to a, where days and larger units go by the zone's calendar. Null out of range.
CREATE OR REPLACE FUNCTION pg_temp.date_diff(a timestamptz, b timestamptz, unit text, zone text) RETURNS bigint
STABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
  span interval;
BEGIN
  IF least(a, b) < '4714-11-25Z BC' OR greatest(a, b) > '294276-12-30Z' THEN RETURN NULL; END IF;
  IF pg_temp.seconds_in(unit) IS NOT NULL THEN
    RETURN div(extract(epoch FROM a) - extract(epoch FROM b), pg_temp.seconds_in(unit));
  END IF;
  IF unit IN ('day', 'week') THEN
    RETURN div(extract(epoch FROM timezone(zone, a)) - extract(epoch FROM timezone(zone, b)), CASE unit WHEN 'day' THEN 86400 ELSE 604800 END);
  END IF;
  span := age(timezone(zone, a), timezone(zone, b));
  RETURN div(extract(year FROM span) * 12 + extract(month FROM span), CASE unit WHEN 'year' THEN 12 WHEN 'quarter' THEN 3 ELSE 1 END);
END $$;
