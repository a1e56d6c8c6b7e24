CREATE TABLE owners (id integer PRIMARY KEY, name text NOT NULL);
CREATE TABLE dogs (id integer PRIMARY KEY, chip text, owner integer, breed text, weight text, tricks text[]);
CREATE TABLE walks (dog integer, minutes integer);
INSERT INTO owners VALUES (1, 'Kennel club'), (2, 'Harbour rescue');
INSERT INTO dogs VALUES
  (1, 'A7', 1, 'collie', '18', '{sit,roll}'),
  (2, 'b2', 9, 'collie', '21', '{}'),
  (3, 'C4', 2, 'pug', 'heavy', '{beg}');
INSERT INTO walks VALUES (1, 30), (1, 30), (2, 45);
