-- Whether a number is too large for an int64. Postgres computes `n` anew at each mention, and most stop at the first.
CREATE OR REPLACE FUNCTION pg_temp.beyond_int64(n numeric) RETURNS boolean IMMUTABLE
RETURN abs(n) > 9223372036854775807 AND n <> -9223372036854775808;

-- A number that has no fraction, as an int64; null if it is too large.
CREATE OR REPLACE FUNCTION pg_temp.whole_to_int(n numeric) RETURNS bigint IMMUTABLE
RETURN CASE WHEN NOT pg_temp.beyond_int64(n) THEN n::bigint END;

-- A number as an int64; null if it has a fraction or is too large.
CREATE OR REPLACE FUNCTION pg_temp.to_int(n numeric) RETURNS bigint IMMUTABLE
RETURN CASE WHEN min_scale(n) = 0 THEN pg_temp.whole_to_int(n) END;

-- A whole float up to 2^53, beyond which it may have been rounded; null for any other.
CREATE OR REPLACE FUNCTION pg_temp.float_to_int(x double precision) RETURNS bigint IMMUTABLE
RETURN CASE WHEN x = trunc(x) AND abs(x) <= 9007199254740992 THEN x::bigint END;

-- A float less its fraction, with every binary digit; null beyond 2^64.
CREATE OR REPLACE FUNCTION pg_temp.float_to_whole(x double precision) RETURNS numeric IMMUTABLE
RETURN CASE
  WHEN abs(x) < 9223372036854775808 THEN trunc(x)::bigint
  WHEN abs(x) < 18446744073709551616 THEN (x / 4)::bigint * 4::numeric
END;

-- Digits with an optional sign; null for any other text.
CREATE OR REPLACE FUNCTION pg_temp.text_to_whole(t text) RETURNS numeric IMMUTABLE
RETURN CASE WHEN octet_length(t) <= 1000 AND t ~ '^[+-]?[0-9]+$' THEN t::numeric END;

-- Digits with an optional sign, as an int64; null for any other text, or if they are too many.
CREATE OR REPLACE FUNCTION pg_temp.text_to_int(t text) RETURNS bigint IMMUTABLE
RETURN CASE WHEN octet_length(t) <= 18 AND t ~ '^[+-]?[0-9]+$' THEN t::bigint ELSE pg_temp.whole_to_int(pg_temp.text_to_whole(t)) END;

-- A number such as -1.5 or 2e10; null for any other text.
CREATE OR REPLACE FUNCTION pg_temp.text_to_decimal(t text) RETURNS numeric IMMUTABLE
RETURN CASE WHEN octet_length(t) <= 6300 AND t ~ '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?0*[0-9]{1,4})?$' THEN t::numeric END;

-- A number that matches the pattern, else null. The first of the signs is its point, and the others group its digits.
CREATE OR REPLACE FUNCTION pg_temp.parse_decimal(t text, pattern text, signs text) RETURNS numeric IMMUTABLE
RETURN CASE WHEN octet_length(t) <= 6300 AND t ~ pattern THEN translate(t, signs, '.')::numeric END;

-- The number if it is in the range, else null.
CREATE OR REPLACE FUNCTION pg_temp.in_range(n numeric, low numeric, high numeric) RETURNS numeric IMMUTABLE
RETURN CASE WHEN n BETWEEN low AND high THEN n END;

-- The number if it needs no more digits after the point than these, else null.
CREATE OR REPLACE FUNCTION pg_temp.in_scale(n numeric, digits integer) RETURNS numeric IMMUTABLE
RETURN CASE WHEN min_scale(n) <= digits THEN n END;

-- The nearest float64; null if the number is too large for one.
CREATE OR REPLACE FUNCTION pg_temp.to_float64(n numeric) RETURNS double precision IMMUTABLE
RETURN CASE
  WHEN abs(n) < 2.5e-324 THEN 0
  WHEN abs(n) <= 1.7976931348623158e308 OR scale(n) IS NULL THEN n::double precision
END;

-- The nearest float32; null if the number is too large for one.
CREATE OR REPLACE FUNCTION pg_temp.to_float32(n numeric) RETURNS real IMMUTABLE
RETURN CASE WHEN abs(n) < 7.1e-46 THEN 0 WHEN abs(n) <= 3.4028235e38 OR scale(n) IS NULL THEN n::real END;

-- The nearest float32 to a float64; null if it is too large for one.
CREATE OR REPLACE FUNCTION pg_temp.narrow_float(x double precision) RETURNS real IMMUTABLE
RETURN CASE WHEN x <> 0 AND abs(x) < 7.1e-46 THEN 0 WHEN abs(x) <= 3.4028235e38 OR abs(x) >= 'Infinity' THEN x::real END;

-- Rounds half away from zero, where Postgres rounds a float half to even.
CREATE OR REPLACE FUNCTION pg_temp.round_float(x double precision) RETURNS double precision IMMUTABLE
RETURN trunc(x + sign(x) * 0.49999999999999994);

-- A count or position as Postgres takes it. No text is a billion characters long, so the limit changes no result.
CREATE OR REPLACE FUNCTION pg_temp.to_count(n bigint) RETURNS integer IMMUTABLE
RETURN int8larger(int8smaller(n, 1000000000), -1000000000)::integer;

-- a + b; null on overflow.
CREATE OR REPLACE FUNCTION pg_temp.add(a bigint, b bigint) RETURNS bigint IMMUTABLE
RETURN pg_temp.whole_to_int(a::numeric + b);

-- a - b; null on overflow.
CREATE OR REPLACE FUNCTION pg_temp.subtract(a bigint, b bigint) RETURNS bigint IMMUTABLE
RETURN pg_temp.whole_to_int(a::numeric - b);

-- a * b; null on overflow.
CREATE OR REPLACE FUNCTION pg_temp.multiply(a bigint, b bigint) RETURNS bigint IMMUTABLE
RETURN pg_temp.whole_to_int(a::numeric * b);

-- a / b, toward zero; null on overflow or a zero divisor.
CREATE OR REPLACE FUNCTION pg_temp.divide(a bigint, b bigint) RETURNS bigint IMMUTABLE
RETURN pg_temp.whole_to_int(div(a, nullif(b, 0)));

-- Float arithmetic; null on overflow or a zero divisor, and zero on underflow.
CREATE OR REPLACE FUNCTION pg_temp.float_math(a double precision, sign "char", b double precision) RETURNS double precision
IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
  IF sign = '/' AND b = 0 THEN RETURN NULL; END IF;
  IF (abs(a) BETWEEN 1e-150 AND 1e150 OR a = 0) AND (abs(b) BETWEEN 1e-150 AND 1e150 OR b = 0) THEN
    RETURN CASE WHEN sign = '*' THEN a * b WHEN sign = '+' THEN a + b WHEN sign = '-' THEN a - b ELSE a / b END;
  END IF;
  BEGIN
    RETURN CASE WHEN sign = '*' THEN a * b WHEN sign = '+' THEN a + b WHEN sign = '-' THEN a - b ELSE a / b END;
  EXCEPTION WHEN numeric_value_out_of_range THEN
    RETURN CASE WHEN sign = '*' AND abs(b) < 1 OR sign = '/' AND abs(b) > 1 THEN 0 END;
  END;
END $$;

-- power() of exact numbers; null where it is undefined or too large.
CREATE OR REPLACE FUNCTION pg_temp.power(a numeric, b numeric) RETURNS numeric IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
  -- Postgres rounds the result to the base's scale, so the base is given all the digits that an exact result needs.
  IF min_scale(b) = 0 AND b > 0 AND min_scale(a) * b <= 1000 THEN a := round(a, (min_scale(a) * b)::integer); END IF;
  RETURN trim_scale(power(a, b));
EXCEPTION WHEN data_exception THEN RETURN NULL;
END $$;

-- sqrt() of an exact number; null for a negative one.
CREATE OR REPLACE FUNCTION pg_temp.sqrt(n numeric) RETURNS numeric IMMUTABLE
RETURN CASE WHEN n >= 0 THEN trim_scale(sqrt(abs(n))) END;

-- sqrt() of a float; null for a negative one.
CREATE OR REPLACE FUNCTION pg_temp.float_sqrt(x double precision) RETURNS double precision IMMUTABLE
RETURN CASE WHEN x >= 0 THEN sqrt(abs(x)) END;

-- power() of floats; null where it is undefined or out of range.
CREATE OR REPLACE FUNCTION pg_temp.float_power(a double precision, b double precision) RETURNS double precision
IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
  RETURN power(a, b);
EXCEPTION WHEN data_exception THEN RETURN NULL;
END $$;
