import { expect, test } from "vitest";
import { screenSecrets } from "./dump-secrets.js";

test.each([
  ["FUNCTION", "dblink('host=far user=ada password=s3cr3t!', 'SELECT 1')"],
  ["FUNCTION", "dblink('dbname=far password=''s3cr3t word'' port=1', 'SELECT 1')"],
  ["VIEW", "dblink('password=s3cr3t host=far'::text, 'SELECT 1')"],
  ["PROCEDURE", "connect('postgres://ada:s3cr3t@far/shop')"],
  ["TRIGGER", `call('{"Authorization": "Bearer s3cr3t.abcdefghij"}')`],
  ["FUNCTION", "get('https://far.example/v1?q=1&api_key=s3cr3t')"],
  ["SERVER", "OPTIONS (\n    host 'far',\n    aws_secret_access_key 'it''s s3cr3t'\n)"],
  ["FOREIGN TABLE", `OPTIONS (\n    "password" 's3cr3t'\n)`],
])("a credential is withheld from a %s: %s", (type, statement) => {
  const { sql, warning } = screenSecrets(type, statement);
  expect(sql).not.toMatch(/s3cr3t|word'/);
  expect(warning).toMatch(/^its credentials are replaced[^;]*$/);
});

test.each([
  ["FUNCTION", "DECLARE jwt_secret text := 'open-sesame';"],
  ["FUNCTION", "SELECT pgp_sym_encrypt(lower($1), 'open-sesame')"],
  ["TABLE", "feed text DEFAULT 'ftp://ada:sesame@far/'::text"],
])("a secret that data may depend on stays in a %s, and is pointed out: %s", (type, sql) => {
  expect(screenSecrets(type, sql)).toEqual({ sql, warning: expect.stringContaining("may hold a secret") });
});

test.each([
  "UPDATE people SET user=$1, password=$2 WHERE host=$3 AND password=old",
  "dblink('host=far password=' || word || ' port=1')",
  "format('host=%s password=%s', a, b) || format('postgres://%s:%s@%s', a, b, c)",
  "url ~ '^https?://[^:]+:[^@]+@' OR url LIKE 'ftp://%:%@%'",
  "'Bearer ' || token || 'Basic authentication'",
])("code that holds no secret is left alone: %s", (sql) => {
  expect(screenSecrets("FUNCTION", sql)).toEqual({ sql });
});
