CREATE TABLE boats (id int PRIMARY KEY, name text NOT NULL, built text, metres numeric);
CREATE TABLE wrecks (PRIMARY KEY (id)) INHERITS (boats);
INSERT INTO boats VALUES (1, ' Tern', '1998', 7.50), (2, 'Auk', 'pre-war', 11), (3, 'Skua', '2011', 9.25), (4, 'Gull', NULL, 5);
INSERT INTO wrecks VALUES (5, 'Petrel', '1950', 14);

CREATE TABLE stays (id int PRIMARY KEY, boat int, arrived date NOT NULL, departed date NOT NULL, nightly int, paid boolean);
INSERT INTO stays VALUES
  (10, 1, '2026-01-28', '2026-01-31', 20, true),
  (11, 1, '2026-06-01', '2026-06-03', 35, false),
  (12, 2, '2026-02-27', '2026-03-01', NULL, true),
  (13, 5, '2026-04-01', '2026-04-02', 50, true);
