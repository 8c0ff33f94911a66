-- What leads from a file, a commit, a decision or an error to a session, so that no session is scanned.
-- The sender derives the rows from the records that it has sent.

CREATE TABLE findings (
    project bigint,
    author text DEFAULT author(),
    session text,
    digest bigint,  -- Of the other columns. When a session grows, only the rows that differ are written.
    kind text NOT NULL CHECK (kind IN ('file', 'commit', 'statement', 'error')),
    -- A hash of a file's name, or of a commit's short hash or subject. It is 0 for the other kinds.
    key bigint NOT NULL DEFAULT 0,
    time double precision NOT NULL CHECK (time BETWEEN 0 AND 4e9),
    path text CHECK (length(path) <= 1000),  -- Of a file, relative to the repository.
    lines integer[] CHECK (cardinality(lines) <= 20000),  -- Hashes of those changed. NULL if it was only read.
    data bytea CHECK (length(data) <= 16000),  -- A statement or an error, as JSON.
    around text[] CHECK (length(around::text) <= 40000),  -- The terms of the passages that have a statement.
    PRIMARY KEY (project, author, session, digest),
    FOREIGN KEY (project, author, session) REFERENCES sessions ON DELETE CASCADE
);
CREATE INDEX findings_by_key ON findings (project, kind, key, time);
CREATE INDEX errors_by_author ON findings (project, author, time) WHERE kind = 'error';
CREATE INDEX sessions_by_parent ON sessions (project, author, parent) WHERE parent != '';

ALTER TABLE findings ENABLE ROW LEVEL SECURITY;
CREATE POLICY members_read ON findings FOR SELECT
    USING (project = ANY ((SELECT my_projects())::bigint[]) OR author = author());
CREATE POLICY authors_add ON findings FOR INSERT
    WITH CHECK (project = ANY ((SELECT my_projects())::bigint[]) AND author = author());
CREATE POLICY authors_remove ON findings FOR DELETE USING (author = author());
GRANT SELECT, INSERT, DELETE ON findings TO PUBLIC;
