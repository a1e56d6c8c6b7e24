// The random-write test of following: a lending library, whose flows have every shape, and the writes to its sources.
//
// To cover a feature, add a flow to `FLOWS`, and what it reads to `SOURCE` and `TABLES`, or to `COLLECTIONS`. Every
// field of every entity is then written at random, and every table of the sink is compared. A write of another kind goes
// in `TABLE_WRITES` or `DOCUMENT_WRITES`. If random writes can leave something that a fresh run would refuse, or would
// decide by chance, `settle` must mend it. `EXPECTED` works some tables out without ferryc.
import { ObjectId } from "mongodb";
import pg from "pg";

const [MEMBERS, TOWNS, BOOKS] = [120, 25, 80];
// These are few, so that the records which others refer to keep coming and going.
const [AUTHORS, SERIES, VOLUMES] = [12, 8, 24];
const COUNTIES = ["AVN", "avn", "B'shire", "Côte", "d e", '"E"', "F,G", "h\\i"];
const WORDS = ["ash", "birch", "cedar", "elm", "fir", "hazel", "lime", "oak", "pine", "rowan", "yew", "tōtara"];

const word = (dice) => dice.pick(WORDS);
const sometimes = (dice, usual, rare) => (dice.oneIn(8) ? rare : usual);
/** Some of these belong to no record, so that a join finds nothing. */
const memberId = (dice) => dice.roll(MEMBERS + 10);
const isbn = (dice) => `isbn-${dice.roll(BOOKS + 10)}`;
const author = (dice) => ({
  id: dice.roll(AUTHORS),
  name: sometimes(dice, word(dice), null),
  mentor: sometimes(dice, dice.roll(AUTHORS), null),
  best: dice.roll(SERIES),
  born: dice.pick([String(1900 + dice.roll(99)), "long ago", null]),
  genres: dice.some(2, () => word(dice)),
});

export const SOURCE = `
  CREATE TABLE counties (code text PRIMARY KEY, name text);
  CREATE TABLE towns (id integer PRIMARY KEY, county text, name text);
  CREATE TABLE members (
    id serial PRIMARY KEY, handle text NOT NULL, email text, town integer, age text, active boolean, interests text[]);
  CREATE TABLE cards (id bigserial PRIMARY KEY, member integer, colour text);
  CREATE TABLE loans (member integer, nth integer, book text, days text, PRIMARY KEY (member, nth)) PARTITION BY RANGE (nth);
  CREATE TABLE first_loans PARTITION OF loans FOR VALUES FROM (MINVALUE) TO (3);
  CREATE TABLE later_loans PARTITION OF loans DEFAULT;
  CREATE TABLE visits (member integer, minutes integer);
  CREATE TABLE authors (id integer PRIMARY KEY, name text, mentor integer, best integer, born text, genres text[]);
  CREATE TABLE former_authors (PRIMARY KEY (id)) INHERITS (authors);
  CREATE TABLE series (id integer PRIMARY KEY, name text, author integer, county text);
  CREATE TABLE volumes (id integer PRIMARY KEY, companion integer, series integer, author integer, genre text, settings integer[]);
  CREATE TABLE trail (id text PRIMARY KEY);
  SELECT setval('members_id_seq', 5000), setval('cards_id_seq', 7000)`;

/** How to make a row of each table, what tells its rows apart, and how many to make at first. */
export const TABLES = {
  counties: { key: ["code"], first: 8, make: (dice) => ({ code: dice.pick(COUNTIES), name: word(dice) }) },
  towns: {
    key: ["id"],
    first: 40,
    make: (dice) => ({ id: dice.roll(TOWNS), county: sometimes(dice, dice.pick(COUNTIES), null), name: word(dice) }),
  },
  members: {
    key: ["id"],
    first: 200,
    make: (dice) => ({
      id: dice.roll(MEMBERS),
      handle: `${word(dice)}${dice.roll(60)}`,
      email: sometimes(dice, `${word(dice)}${dice.roll(60)}@example.org`, null),
      town: sometimes(dice, dice.roll(TOWNS), null),
      age: sometimes(dice, String(dice.roll(90)), dice.pick(["unknown", "150"])),
      active: sometimes(dice, true, dice.pick([false, null])),
      interests: dice.some(3, () => `${word(dice)} ${dice.roll(8)}`),
    }),
  },
  cards: {
    key: ["id"],
    first: 70,
    make: (dice) => ({ id: dice.roll(70), member: memberId(dice), colour: word(dice) }),
  },
  loans: {
    key: ["member", "nth"],
    first: 200,
    make: (dice) => ({
      member: memberId(dice),
      nth: dice.roll(4),
      book: isbn(dice),
      days: sometimes(dice, String(dice.roll(40)), "lost"),
    }),
  },
  visits: { key: ["member"], first: 30, make: (dice) => ({ member: memberId(dice), minutes: dice.roll(3) }) },
  authors: { key: ["id"], first: 14, make: author },
  former_authors: { key: ["id"], first: 4, make: author },
  series: {
    key: ["id"],
    first: 14,
    make: (dice) => ({
      id: dice.roll(SERIES),
      name: word(dice),
      author: dice.roll(AUTHORS),
      county: dice.pick(COUNTIES),
    }),
  },
  volumes: {
    key: ["id"],
    first: 45,
    make(dice) {
      const id = dice.roll(VOLUMES);
      return {
        id,
        // Most are each other's, and so come and go in pairs.
        companion: dice.pick([id ^ 1, id ^ 1, dice.roll(VOLUMES), null]),
        series: dice.oneIn(2) ? dice.roll(SERIES) : null,
        author: sometimes(dice, dice.roll(AUTHORS), null),
        genre: word(dice),
        settings: dice.some(3, () => dice.roll(TOWNS)),
      };
    },
  },
};

export const COLLECTIONS = {
  books: {
    first: 130,
    make: (dice) => ({
      _id: `isbn-${dice.roll(BOOKS)}`,
      shelf: dice.roll(600),
      title: `${word(dice)} and ${word(dice)}`,
      donor: memberId(dice),
      withdrawn: dice.oneIn(8),
      subjects: dice.some(3, () => `${word(dice)} ${dice.roll(5)}`),
      chapters: dice.some(3, () => ({
        pages: dice.oneIn(25) ? "torn" : dice.roll(50),
        notes: dice.some(2, () => word(dice)),
      })),
    }),
  },
  reviews: {
    first: 150,
    make: (dice) => ({
      _id: new ObjectId(dice.roll(150).toString(16).padStart(24, "0")),
      book: isbn(dice),
      member: memberId(dice),
      stars: dice.oneIn(20) ? "plenty" : dice.roll(5),
    }),
  },
};

/** The empty tables that an ORM has made on the sink. ferryc makes the other targets. */
export const SINK = `
  CREATE TABLE counties (code varchar(20) PRIMARY KEY, name text NOT NULL);
  CREATE TABLE towns (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, county varchar(20) REFERENCES counties ON DELETE CASCADE, name text);
  CREATE TABLE people (
    id integer GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, email text UNIQUE, age integer CHECK (age < 130),
    town integer REFERENCES towns ON DELETE CASCADE, place text, plan text NOT NULL DEFAULT 'free');
  CREATE INDEX people_by_town ON people (town);
  CREATE TABLE person_interests (
    serial bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    person integer NOT NULL REFERENCES people ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, interest uuid NOT NULL);
  CREATE TABLE logins (id serial PRIMARY KEY, person integer REFERENCES people ON DELETE CASCADE);
  CREATE SCHEMA catalogue;
  CREATE TABLE catalogue.authors (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, number integer, name text NOT NULL DEFAULT 'Anon',
    mentor bigint REFERENCES catalogue.authors, best integer, born integer, century integer);
  CREATE FUNCTION touched() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
  CREATE TRIGGER touched BEFORE UPDATE ON people FOR EACH ROW EXECUTE FUNCTION touched()`;

/** Columns that the sink or `id_of` numbers, which differ between any two loads. */
export const NUMBERED = [
  "person_interests.serial",
  "catalogue.authors.id",
  "catalogue.authors.mentor",
  "series.author",
  "credits.author",
  "headings.id",
];

export const RELOADED = ["app.visits"];

export const FLOWS = `flows:
  # Copies into an ORM's tables, by a text key and by a key that it generates.
  - {name: counties, from: app.counties, sink: warehouse, to: {counties: {key: [code], columns: "*"}}}
  - {name: towns, from: app.towns, sink: warehouse, to: {towns: {key: [id], columns: "*"}}}
  - name: cards
    from: app.cards
    sink: warehouse
    mode: upsert
    to:
      cards: {key: [id], indexes: [[member]], columns: {"*": "*", id: {expr: id, identity: true}}}

  # A filter, a chain of joins, a unique column and a check of the ORM's, a keyless child, and a lookup table.
  - name: people
    from:
      - {entity: app.members, as: m}
      - {entity: app.towns, as: t, join: {cardinality: one, keys: {id: m.town}}}
      - {entity: app.counties, as: c, join: {cardinality: one, keys: {code: t.county}}}
    sink: warehouse
    where: active
    to:
      people:
        key: [id]
        columns: {id: id, email: email, age: int(age), town: t.id, place: "concat_ws(', ', t.name, c.name)"}
      person_interests:
        parent: people
        unnest: interests
        columns: {person: $parent.id, interest: "uuid_of('interest', $item)"}
      interests:
        unnest: interests
        distinct: true
        key: [id]
        columns: {id: "uuid_of('interest', $item)", name: $item}
    expect: {everyone: count(people) == source.count()}

  # A mapped key, a join that may match twice, joins to many rows and to many documents, nests, and a reference.
  - name: profiles
    from:
      - {entity: app.members, as: m}
      - {entity: app.cards, as: card, join: {cardinality: one, keys: {member: m.id}}}
      - {entity: app.loans, as: l, join: {cardinality: many, keys: {member: m.id}}}
      - {entity: docs.reviews, as: r, join: {cardinality: many, keys: {member: m.id}}}
    sink: warehouse
    to:
      profiles:
        key: [handle]
        columns:
          handle: upper(handle)
          town: {expr: town, references: towns}
          colour: card.colour
          loans: {nest: l, where: nth > 1, order_by: [book desc], columns: {book: book, days: days}}
          reviews: {nest: r, columns: {book: book, stars: int(stars)}}
      profile_loans:
        parent: profiles
        unnest: l
        key: [handle, position]
        columns: {handle: $parent.handle, position: $index, book: book}

  # A composite key over partitions, a join to a document, and a keyless target.
  - name: loans
    from:
      - {entity: app.loans, as: l}
      - {entity: docs.books, as: b, join: {cardinality: one, keys: {_id: l.book}}}
    sink: warehouse
    to:
      loans: {key: [member, nth], columns: {member: member, nth: nth, title: b.title, days: int(days)}}
      fines: {where: int(days) > 21, columns: {pence: (int(days) - 21) * 5}}

  # Documents with a mapped key, a join across sources, children, grandchildren, and a lookup table that chooses.
  - name: books
    from:
      - {entity: docs.books, as: b}
      - {entity: app.members, as: giver, join: {cardinality: one, keys: {id: b.donor}}}
    sink: warehouse
    where: withdrawn != true
    to:
      books: {key: [shelf], columns: {shelf: shelf, isbn: _id, title: title, given_by: giver.handle}}
      chapters:
        parent: books
        unnest: chapters
        key: [shelf, nth]
        columns: {shelf: $parent.shelf, nth: $index, pages: int(pages)}
      chapter_notes:
        parent: chapters
        unnest: notes
        key: [shelf, chapter, nth]
        columns: {shelf: $parent.shelf, chapter: $parent.nth, nth: $index, note: $item}
      subjects:
        unnest: subjects
        distinct: {order_by: [example desc]}
        key: [name]
        columns: {name: $item, example: $record.title}
      book_subjects:
        parent: books
        unnest: subjects
        key: [shelf, nth]
        columns: {shelf: $parent.shelf, nth: $index, subject: {expr: $item, references: subjects}}

  # One flow that joins another's table, and one that reads another's.
  - name: reviews
    from:
      - {entity: docs.reviews, as: r}
      - {entity: warehouse.books, as: b, join: {cardinality: one, keys: {isbn: r.book}}}
    sink: warehouse
    to:
      reviews: {key: [id], columns: {id: _id, stars: int(stars), shelf: {expr: b.shelf, references: books}}}
  - name: overdue
    from: warehouse.loans
    sink: warehouse
    where: days > 14
    to:
      overdue: {key: [id], columns: {id: $key, member: member, title: title}}

  # Two flows that refer to each other, and share a table. One has new ids, refers to itself, and leaves out an heir.
  - name: authors
    from: [{entity: app.authors, only: true}]
    sink: warehouse
    let: {year: try(int(born))}
    to:
      authors:
        schema: catalogue
        key: [id]
        columns:
          id: id_of('author', id)
          number: id
          name: {expr: name, if_null: default}
          mentor: {expr: "id_of('author', mentor)", references: catalogue.authors, on_missing: set_null}
          best: {expr: best, references: series, on_missing: set_null}
          born: $year
          century: $year - $year % 100
      genres: {unnest: genres, distinct: true, key: [name], columns: {name: $item}}
      headings: {shared: true, key: [id], columns: {id: "id_of('heading', concat('author ', id))", text: name}}
  # The other has totals, and a join on an expression.
  - name: series
    from:
      - {entity: app.series, as: s}
      - {entity: app.volumes, as: v, join: {cardinality: many, keys: {series: s.id}}}
      - {entity: app.counties, as: c, join: {cardinality: one, keys: {code: lower(s.county)}}}
    sink: warehouse
    to:
      series:
        key: [id]
        columns:
          id: s.id
          author: {expr: "id_of('author', s.author)", references: catalogue.authors, on_missing: set_null, on_delete: set_null}
          county: c.name
          volumes: count(v)
          total: sum(v.id)
      headings: {shared: true, key: [id], columns: {id: "id_of('heading', concat('series ', s.id))", text: s.name}}

  # Rows that go with another table's and with each other, a reference to a lookup table, and a join from elements.
  - name: volumes
    from: app.volumes
    sink: warehouse
    to:
      volumes:
        key: [id]
        columns:
          id: id
          companion: {expr: companion, references: volumes, on_missing: drop_row}
          series: {expr: series, references: series, on_missing: drop_row, on_delete: cascade}
          genre: {expr: genre, references: genres, on_missing: set_null}
      settings:
        parent: volumes
        unnest: settings
        join: [{entity: app.towns, as: t, keys: {id: $item}}]
        key: [volume, nth]
        columns: {volume: {expr: $parent.id, on_delete: cascade}, nth: $index, town: t.name}
  - name: credits
    from: app.volumes
    sink: warehouse
    to:
      credits:
        key: [id]
        columns:
          id: id
          author: {expr: "id_of('author', author)", references: catalogue.authors, on_missing: reject}
          volume: {expr: id, references: volumes, on_missing: set_null}

  # An entity that has no key, and is loaded again at cutover.
  - name: visits
    from:
      - {entity: app.visits, as: v}
      - {entity: app.members, as: m, join: {cardinality: one, keys: {id: v.member}}}
    sink: warehouse
    to:
      visits: {columns: {handle: m.handle, minutes: minutes}}

  # Every write also leaves a record here that nothing changes again, so no later write can hide a gap in a log.
  - {name: row_trail, from: app.trail, sink: warehouse, to: {row_trail: {key: [id], columns: {id: id}}}}
  - {name: document_trail, from: docs.trail, sink: warehouse, to: {document_trail: {key: [id], columns: {id: _id}}}}
`;

const authorIfAny = (column) => `(SELECT id FROM ONLY authors WHERE id = ${column})`;
const numberOf = (column) => `(SELECT number FROM catalogue.authors WHERE id = ${column})`;
const KEPT_VOLUMES = `(WITH RECURSIVE dropped AS (
    SELECT id FROM volumes WHERE series NOT IN (SELECT id FROM series) OR companion NOT IN (SELECT id FROM volumes)
    UNION SELECT volumes.id FROM volumes JOIN dropped ON dropped.id = companion)
  SELECT * FROM volumes WHERE id NOT IN (TABLE dropped))`;

/** Queries of the source, and of the sink after a cutover, that must give the same rows. */
export const EXPECTED = [
  {
    source: `SELECT id, coalesce(name, 'Anon'), ${authorIfAny("a.mentor")}, (SELECT id FROM series WHERE id = best),
      nullif(born, 'long ago'), left(nullif(born, 'long ago'), 2) || '00' FROM ONLY authors AS a`,
    sink: `SELECT number, name, ${numberOf("a.mentor")}, best, born, century FROM catalogue.authors AS a`,
  },
  {
    source: `SELECT id, ${authorIfAny("s.author")}, (SELECT name FROM counties WHERE code = lower(county)), totals.*
      FROM series AS s, LATERAL (SELECT count(*), sum(id) FROM volumes WHERE series = s.id) AS totals`,
    sink: `SELECT id, ${numberOf("author")}, county, volumes, total FROM series`,
  },
  {
    source: "SELECT 'author ' || id, name FROM ONLY authors UNION ALL SELECT 'series ' || id, name FROM series",
    sink: "SELECT value, text FROM headings LEFT JOIN _ferry_ids AS ids ON (tag, ids.id) = ('heading', headings.id)",
  },
  {
    source: `SELECT id, companion, series, (SELECT genre FROM ONLY authors WHERE genre = ANY (genres) LIMIT 1) FROM ${KEPT_VOLUMES} AS v`,
    sink: "SELECT id, companion, series, genre FROM volumes",
  },
  {
    source: `SELECT id, nth - 1, (SELECT name FROM towns WHERE id = town)
      FROM ${KEPT_VOLUMES} AS v, unnest(settings) WITH ORDINALITY AS each (town, nth)`,
    sink: "SELECT volume, nth, town FROM settings",
  },
  {
    source: `SELECT id, author, (SELECT id FROM ${KEPT_VOLUMES} AS kept WHERE id = v.id) FROM volumes AS v
      WHERE author IS NULL OR ${authorIfAny("author")} IS NOT NULL`,
    sink: `SELECT id, ${numberOf("author")}, volume FROM credits`,
  },
  {
    source: "VALUES ('series', 'n'), ('volumes', 'c'), ('settings', 'c')",
    sink: `SELECT conrelid::regclass, confdeltype FROM pg_constraint
      WHERE conrelid::regclass::text IN ('series', 'volumes', 'settings') AND confdeltype IN ('c', 'n')`,
  },
];

function literal(value) {
  if (value === null) return "NULL";
  return pg.escapeLiteral(Array.isArray(value) ? `{${value.map((each) => `"${each}"`).join()}}` : String(value));
}

const assignments = (row, columns) => columns.map((column) => `${column} = ${literal(row[column])}`);
const keyOf = (row, { key }) => assignments(row, key).join(" AND ");
const otherFields = (record, key) => Object.keys(record).filter((field) => !key.includes(field));

export function insertRow(dice, name, { make }) {
  const row = make(dice);
  const values = Object.values(row).map(literal);
  return `INSERT INTO ${name} (${Object.keys(row).join()}) VALUES (${values.join()}) ON CONFLICT DO NOTHING`;
}

/** Each gives a statement for one of `TABLES`. */
export const TABLE_WRITES = {
  insert: insertRow,
  "insert two": (...table) => `${insertRow(...table)}; ${insertRow(...table)}`,
  delete: (dice, name, table) => `DELETE FROM ${name} WHERE ${keyOf(table.make(dice), table)}`,
  update(dice, name, table) {
    const row = table.make(dice);
    const columns = otherFields(row, table.key);
    const changed = dice.oneIn(2) ? columns : [dice.pick(columns)];
    return `UPDATE ${name} SET ${assignments(row, changed).join()} WHERE ${keyOf(row, table)}`;
  },
  "change the key"(dice, name, table) {
    const [from, to] = [table.make(dice), table.make(dice)];
    return `UPDATE ${name} SET ${assignments(to, table.key).join()}
      WHERE ${keyOf(from, table)} AND NOT EXISTS (SELECT FROM ${name} WHERE ${keyOf(to, table)})`;
  },
  "swap a value"(dice, name, table) {
    const [one, other] = [table.make(dice), table.make(dice)];
    const column = dice.pick(otherFields(one, table.key));
    const valueOf = (row) => `(SELECT ${column} FROM ${name} WHERE ${keyOf(row, table)} LIMIT 1)`;
    return `UPDATE ${name} SET ${column} =
        coalesce(CASE WHEN ${keyOf(one, table)} THEN ${valueOf(other)} ELSE ${valueOf(one)} END, ${column})
      WHERE ${keyOf(one, table)} OR ${keyOf(other, table)}`;
  },
  "roll back": (dice, name) =>
    `SAVEPOINT before; DELETE FROM ${name} WHERE ctid < '(0,${dice.roll(9)})'; ROLLBACK TO before`,
};

export function putDocument(dice, collection, { make }) {
  const document = make(dice);
  return collection.replaceOne({ _id: document._id }, document, { upsert: true });
}

/** Each writes to one of `COLLECTIONS`. */
export const DOCUMENT_WRITES = {
  put: putDocument,
  delete: (dice, collection, { make }) => collection.deleteOne({ _id: make(dice)._id }),
  set(dice, collection, { make }) {
    const document = make(dice);
    const field = dice.pick(otherFields(document, ["_id"]));
    return collection.updateOne({ _id: document._id }, { $set: { [field]: document[field] } });
  },
  async "swap a value"(dice, collection, { make }) {
    const ids = [make(dice)._id, make(dice)._id];
    const field = dice.pick(otherFields(make(dice), ["_id"]));
    const [one, other] = await collection.find({ _id: { $in: ids } }).toArray();
    if (!other) return;
    await collection.updateOne({ _id: one._id }, { $set: { [field]: other[field] } });
    await collection.updateOne({ _id: other._id }, { $set: { [field]: one[field] } });
  },
  async "put two in a transaction"(dice, collection, { make }) {
    const documents = [make(dice), make(dice)];
    await collection.db.client.withSession((session) =>
      session.withTransaction(async () => {
        for (const each of documents) await collection.replaceOne({ _id: each._id }, each, { upsert: true, session });
      }),
    );
  },
};

/**
 * Ends the shared keys, whose winner is a matter of chance, and the orphans. It changes as few records as it can, and often
 * the one that had won a key, so that the follower must try the loser again unprompted.
 */
export async function settle(app, docs) {
  const unshare = (column) => `UPDATE members AS m SET ${column} = ${column} || '.' || id
    WHERE EXISTS (SELECT FROM members WHERE ${column} = m.${column} AND id < m.id)`;
  const repeated = (column) => `SELECT FROM members GROUP BY ${column} HAVING count(${column}) > 1`;
  for (const column of ["handle", "email"]) {
    while ((await app.rows(repeated(column))).length > 0) await app.rows(unshare(column));
  }
  await app.rows(`
    UPDATE members SET town = NULL WHERE town IS NOT NULL AND NOT EXISTS (SELECT FROM towns WHERE id = town);
    UPDATE towns SET county = NULL WHERE county IS NOT NULL AND NOT EXISTS (SELECT FROM counties WHERE code = county)`);

  const books = await docs.collection("books").find().toArray();
  let free = Math.max(...books.map(({ shelf }) => shelf));
  for (const [nth, { _id, shelf }] of books.entries()) {
    if (books.findIndex((book) => book.shelf === shelf) === nth) continue;
    await docs.collection("books").updateOne({ _id }, { $set: { shelf: ++free } });
  }
}
