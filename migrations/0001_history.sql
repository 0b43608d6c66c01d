-- Format 1. docs/storage.md describes the blobs. Times are milliseconds since 1970, in UTC.

CREATE TABLE clusters (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

-- The stretches that are on record, both ends included. Whatever lies between two is a gap.
CREATE TABLE spans (
    cluster INTEGER NOT NULL,
    first_ms INTEGER NOT NULL,
    last_ms INTEGER NOT NULL,
    PRIMARY KEY (cluster, first_ms)
) WITHOUT ROWID;

-- The whole cluster at one moment, in parts. `fresh` is 1 where the log does not lead up to it.
CREATE TABLE checkpoints (
    cluster INTEGER NOT NULL,
    at_ms INTEGER NOT NULL,
    part INTEGER NOT NULL,
    fresh INTEGER NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (cluster, at_ms, part)
);

-- The changes of one or more moments. No row reaches across a checkpoint or a gap.
CREATE TABLE log (
    cluster INTEGER NOT NULL,
    first_ms INTEGER NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (cluster, first_ms)
);

CREATE TABLE subjects (
    id INTEGER PRIMARY KEY,
    cluster INTEGER NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (cluster, name)
);

-- Up to 24 buckets of one subject and width. They are derived from the log.
CREATE TABLE rollups (
    subject INTEGER NOT NULL,
    width_ms INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (subject, width_ms, start_ms)
);

CREATE INDEX rollups_by_age ON rollups (width_ms, start_ms);

-- Buckets that start before `until_ms` are in `rollups`; later ones are rebuilt from the log.
CREATE TABLE rolled (
    cluster INTEGER NOT NULL,
    width_ms INTEGER NOT NULL,
    until_ms INTEGER NOT NULL,
    PRIMARY KEY (cluster, width_ms)
) WITHOUT ROWID;

PRAGMA user_version = 1;
