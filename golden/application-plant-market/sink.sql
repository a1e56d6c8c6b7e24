-- As an ORM's migrations leave them.
CREATE TABLE users (
  id bigserial PRIMARY KEY,
  handle varchar(30) NOT NULL UNIQUE,
  email varchar(255) NOT NULL,
  role text NOT NULL DEFAULT 'member',
  invited_by_id bigint REFERENCES users ON DELETE SET NULL,
  pinned_product_id bigint,
  created_at timestamp(3) NOT NULL
);
CREATE TABLE follows (
  follower_id bigint REFERENCES users ON DELETE CASCADE,
  followed_id bigint REFERENCES users ON DELETE CASCADE,
  PRIMARY KEY (follower_id, followed_id)
);
CREATE TABLE products (
  id bigserial PRIMARY KEY,
  seller_id bigint NOT NULL REFERENCES users,
  title text NOT NULL,
  price numeric(8,2) NOT NULL
);
ALTER TABLE users ADD FOREIGN KEY (pinned_product_id) REFERENCES products ON DELETE SET NULL;
CREATE TABLE photos (
  product_id bigint REFERENCES products ON DELETE CASCADE,
  position integer,
  file text NOT NULL,
  PRIMARY KEY (product_id, position)
);
CREATE TABLE orders (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  number text NOT NULL,
  buyer_id bigint REFERENCES users,
  items_count integer NOT NULL
);
CREATE TABLE order_items (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  order_id bigint NOT NULL REFERENCES orders ON DELETE CASCADE,
  product_id bigint REFERENCES products,
  title text,
  quantity integer NOT NULL
);
CREATE TABLE comments (
  id bigserial PRIMARY KEY,
  product_id bigint NOT NULL REFERENCES products,
  author_id bigint REFERENCES users,
  parent_id bigint REFERENCES comments,
  stars integer,
  body text NOT NULL
);
