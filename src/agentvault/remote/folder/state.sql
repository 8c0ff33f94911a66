CREATE TABLE packs (name TEXT PRIMARY KEY, pack BLOB NOT NULL);

CREATE TABLE items (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    outline BLOB NOT NULL,
    status TEXT NOT NULL  -- waiting, taken or dropped
);
CREATE INDEX items_by_name ON items (kind, name);
CREATE INDEX items_by_status ON items (status, kind);

-- An item is in several packs while one replaces another.
CREATE TABLE places (pack TEXT NOT NULL, item TEXT NOT NULL, PRIMARY KEY (pack, item)) WITHOUT ROWID;
CREATE INDEX places_by_item ON places (item);

CREATE TABLE lost (kind TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (kind, name)) WITHOUT ROWID;

CREATE TABLE marks (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    mark TEXT NOT NULL,
    PRIMARY KEY (kind, name)
) WITHOUT ROWID;

PRAGMA user_version = 1;
