-- Format 1. ../0001_history.sql says what the tables hold.

-- `trouble` is why a collector could not read the cluster at `trouble_ms`.
CREATE TABLE clusters (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    trouble text,
    trouble_ms bigint
);

CREATE TABLE spans (
    cluster bigint NOT NULL REFERENCES clusters ON DELETE CASCADE,
    first_ms bigint NOT NULL,
    last_ms bigint NOT NULL,
    PRIMARY KEY (cluster, first_ms)
);

CREATE TABLE checkpoints (
    cluster bigint NOT NULL REFERENCES clusters ON DELETE CASCADE,
    at_ms bigint NOT NULL,
    part bigint NOT NULL,
    fresh bigint NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (cluster, at_ms, part)
);

CREATE TABLE log (
    cluster bigint NOT NULL REFERENCES clusters ON DELETE CASCADE,
    first_ms bigint NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (cluster, first_ms)
);

CREATE TABLE subjects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster bigint NOT NULL REFERENCES clusters ON DELETE CASCADE,
    name text NOT NULL
);

-- A name holds a node's field, which may be too long for a B-tree.
CREATE INDEX subjects_by_name ON subjects USING hash (name);
CREATE INDEX subjects_by_cluster ON subjects (cluster);

CREATE TABLE rollups (
    subject bigint NOT NULL REFERENCES subjects ON DELETE CASCADE,
    width_ms bigint NOT NULL,
    start_ms bigint NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (subject, width_ms, start_ms)
);

CREATE INDEX rollups_by_age ON rollups (width_ms, start_ms);

CREATE TABLE rolled (
    cluster bigint NOT NULL REFERENCES clusters ON DELETE CASCADE,
    width_ms bigint NOT NULL,
    until_ms bigint NOT NULL,
    PRIMARY KEY (cluster, width_ms)
);

-- The blobs are compressed already.
ALTER TABLE checkpoints ALTER body SET STORAGE EXTERNAL;
ALTER TABLE log ALTER body SET STORAGE EXTERNAL;
