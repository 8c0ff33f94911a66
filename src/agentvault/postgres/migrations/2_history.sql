-- Shared sessions. The author is part of every key, so nobody can take the place of another's row.

CREATE TABLE sessions (
    project bigint,
    author text DEFAULT author(),
    name text CHECK (name ~ '^[0-9a-f]{16}$'),  -- As in the archive.
    source text NOT NULL,
    kind text NOT NULL DEFAULT 'main' CHECK (kind IN ('main', 'fork', 'subagent')),
    parent text NOT NULL DEFAULT '',  -- The parent's `name`.
    title text NOT NULL DEFAULT '',  -- As lists show it.
    branches text[] NOT NULL DEFAULT '{}',
    started double precision NOT NULL DEFAULT 0,
    ended double precision NOT NULL DEFAULT 0,
    records integer NOT NULL DEFAULT 0,
    header bytea NOT NULL CHECK (length(header) <= 1000000),  -- The archive's header, as JSON.
    digest text NOT NULL DEFAULT '',  -- Of the header and the records. It changes whenever they do.
    PRIMARY KEY (project, author, name),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);
CREATE INDEX sessions_by_name ON sessions (name);
CREATE INDEX sessions_by_author ON sessions (author);
CREATE INDEX sessions_by_time ON sessions (project, ended);

-- Positions count from 0 without gaps. The header's `numbers` give the number that a ref shows.
CREATE TABLE records (
    project bigint,
    author text DEFAULT author(),
    session text,
    position integer CHECK (position >= 0),
    body bytea NOT NULL CHECK (length(body) <= 16000000),  -- The archive's record, as JSON.
    PRIMARY KEY (project, author, session, position),
    FOREIGN KEY (project, author, session) REFERENCES sessions ON DELETE CASCADE
);

-- The next two tables tell an author's machines what not to send. They hold only hashes, which no other
-- member can read, and they outlast an unshare.

-- The records that one machine has forgotten or excluded, or knows to be about another project.
CREATE TABLE withheld (
    project bigint REFERENCES projects ON DELETE CASCADE,
    author text DEFAULT author(),
    session text CHECK (session ~ '^[0-9a-f]{16}$'),
    machine text,
    keys text[] NOT NULL,
    digest text NOT NULL,  -- Of the keys.
    PRIMARY KEY (project, author, session, machine)
);
CREATE INDEX withheld_by_author ON withheld (author);

-- Sessions that are held back. A hold names no project, since it can be made before any is shared.
CREATE TABLE holds (
    author text DEFAULT author(),
    session text CHECK (session ~ '^[0-9a-f]{16}$'),
    held boolean NOT NULL DEFAULT true,  -- A release leaves its row, so that a missing row releases nothing.
    keys text[] NOT NULL,  -- Of its records, which a fork on another machine may have copied.
    PRIMARY KEY (author, session)
);

-- An author whose grant was revoked can still see and delete their own sessions, but not write any.
ALTER TABLE sessions ENABLE ROW LEVEL SECURITY;
CREATE POLICY members_read ON sessions FOR SELECT
    USING (project = ANY ((SELECT my_projects())::bigint[]) OR author = author());
CREATE POLICY authors_add ON sessions FOR INSERT
    WITH CHECK (project = ANY ((SELECT my_projects())::bigint[]) AND author = author());
CREATE POLICY authors_change ON sessions FOR UPDATE USING (author = author())
    WITH CHECK (project = ANY ((SELECT my_projects())::bigint[]) AND author = author());
CREATE POLICY authors_remove ON sessions FOR DELETE USING (author = author());
GRANT SELECT, INSERT, UPDATE, DELETE ON sessions TO PUBLIC;

ALTER TABLE records ENABLE ROW LEVEL SECURITY;
CREATE POLICY members_read ON records FOR SELECT
    USING (project = ANY ((SELECT my_projects())::bigint[]) OR author = author());
CREATE POLICY authors_add ON records FOR INSERT
    WITH CHECK (project = ANY ((SELECT my_projects())::bigint[]) AND author = author());
GRANT SELECT, INSERT ON records TO PUBLIC;

ALTER TABLE withheld ENABLE ROW LEVEL SECURITY;
CREATE POLICY authors_only ON withheld USING (author = author())
    WITH CHECK (author = author() AND project IN (SELECT project FROM shares WHERE author = author()));
GRANT SELECT, INSERT, UPDATE, DELETE ON withheld TO PUBLIC;

ALTER TABLE holds ENABLE ROW LEVEL SECURITY;
CREATE POLICY authors_only ON holds USING (author = author())
    WITH CHECK (author = author() AND (my_projects() <> '{}' OR EXISTS (SELECT FROM shares)));
GRANT SELECT, INSERT, UPDATE, DELETE ON holds TO PUBLIC;
