-- Before the passages are copied. The log and the triggers only slow a load, and no search uses them.
SET session_replication_role = replica;
SET maintenance_work_mem = '1GB';
SET max_parallel_maintenance_workers = 0;
SET jit = off;
DROP INDEX passages_by_term;
ALTER TABLE passage_vectors SET UNLOGGED;
ALTER TABLE passages SET UNLOGGED;
ALTER TABLE term_counts SET UNLOGGED;
CREATE TEMPORARY TABLE copies (
    number integer, project bigint, author text, ending text, noise halfvec, flips bit varying
);
CREATE TEMPORARY TABLE copied_counts (term text COLLATE "C", count bigint);
-- A quarter of the sessions, with their subagents, get no copy. A search must find each among all the rest.
CREATE TEMPORARY TABLE copied AS SELECT id, name, size FROM search_sessions WHERE md5(head) >= '4';
-- Step
INSERT INTO shares SELECT project, author FROM copies ON CONFLICT DO NOTHING;

INSERT INTO sessions (project, author, name, source, title, header)
SELECT c.project, c.author, left(md5(name || number), 16), source, title, header
FROM copies AS c, sessions WHERE name IN (SELECT name FROM copied);

INSERT INTO search_sessions OVERRIDING SYSTEM VALUE
SELECT c.project, c.author, left(md5(name || number), 16), number * 10000 + id, left(md5(head || number), 16),
    observer, source, branches, files, started, ended, size, label, model, pending
FROM copies AS c, search_sessions WHERE id IN (SELECT id FROM copied) ORDER BY 4;

CREATE TEMPORARY TABLE vectors WITH (toast_tuple_target = 8160) AS
SELECT * FROM passage_vectors WHERE session IN (SELECT id FROM copied) ORDER BY session;
INSERT INTO passage_vectors
SELECT c.project, number * 10000 + session, digest, c.author, model, static + noise,
    ARRAY(SELECT lead + noise FROM unnest(leads) AS lead), paragraphs
FROM copies AS c, LATERAL (SELECT * FROM vectors WHERE number > 0 OFFSET 0) AS v;

INSERT INTO sketches
SELECT c.project, c.number * 10000 + session, started, ended, s.number, c.author, model, signs # flips
FROM copies AS c, sketches AS s WHERE session IN (SELECT id FROM copied) ORDER BY 2;

INSERT INTO term_counts AS old_row
SELECT project, replace(term, 'zqxj', ending), author, sum(count) FROM copies, copied_counts
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
ON CONFLICT (project, term, author) DO UPDATE SET count = old_row.count + excluded.count;

CREATE INDEX passages_by_term ON passages USING gin (terms) WITH (gin_pending_list_limit = 1024);
