-- What a search reads. The client cuts the passages, chooses their terms and makes their vectors.

-- `id` is given by the server, and is shorter than the name in the many rows that refer to a session.
CREATE TABLE search_sessions (
    project bigint,
    author text DEFAULT author(),
    name text,
    id bigint GENERATED ALWAYS AS IDENTITY,
    head text NOT NULL,  -- The name of the session under which it is listed.
    observer boolean NOT NULL,
    source text NOT NULL,
    branches text[] NOT NULL,
    files text[] NOT NULL,  -- Each between slashes.
    started double precision NOT NULL,
    ended double precision NOT NULL,
    size integer NOT NULL CHECK (size >= 0),  -- In passages.
    label bytea NOT NULL CHECK (length(label) <= 1000000),  -- What a result says of it, as JSON.
    model text NOT NULL DEFAULT '',  -- The identity of the model that made its vectors.
    pending integer NOT NULL DEFAULT 1,  -- Above 0 while more vectors are to come.
    PRIMARY KEY (project, author, name),
    UNIQUE (project, id, author),
    FOREIGN KEY (project, author, name) REFERENCES sessions ON DELETE CASCADE
) WITH (toast_tuple_target = 256);

CREATE FUNCTION parts_of_paths(paths text[]) RETURNS text[] LANGUAGE sql IMMUTABLE STRICT
RETURN ARRAY(SELECT DISTINCT left(part, 200) FROM unnest(paths) AS path, unnest(string_to_array(path, '/')) AS part
    WHERE part <> '');
CREATE INDEX sessions_by_path_part ON search_sessions USING gin (parts_of_paths(files))
    WITH (gin_pending_list_limit = 256);

-- Rows stay whole in their pages, since a search looks at thousands of them.
CREATE TABLE passages (
    project bigint,
    session bigint,
    digest bigint,
    text_digest bigint NOT NULL,  -- Of what its vectors depend on.
    time double precision NOT NULL,
    position integer NOT NULL,
    length integer NOT NULL CHECK (length >= 0),  -- In terms.
    curated boolean NOT NULL,
    author text DEFAULT author(),
    terms tsvector NOT NULL,  -- Those of a prompt have the weight A.
    body bytea NOT NULL CHECK (length(body) <= 200000),  -- As MessagePack.
    PRIMARY KEY (project, session, digest, author),
    FOREIGN KEY (project, session, author) REFERENCES search_sessions (project, id, author) ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);
CREATE INDEX passages_by_term ON passages USING gin (terms) WITH (gin_pending_list_limit = 1024);

CREATE TABLE passage_vectors (
    project bigint,
    session bigint,
    digest bigint,
    author text DEFAULT author(),
    model text NOT NULL,
    static halfvec NOT NULL,
    leads halfvec[] NOT NULL,
    paragraphs bytea NOT NULL CHECK (length(paragraphs) <= 4000000),  -- As rows of the local vector file.
    PRIMARY KEY (project, session, digest, author),
    FOREIGN KEY (project, session, digest, author) REFERENCES passages ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);

-- A few passages in a row: the signs of their mean static vector, then those of their mean lead.
-- There are few enough to scan, which needs no training, and is exact under any filter.
CREATE TABLE sketches (
    project bigint,
    session bigint,
    started double precision NOT NULL,
    ended double precision NOT NULL,
    number integer,
    author text DEFAULT author(),
    model text NOT NULL,
    signs bit varying(16000) NOT NULL,
    PRIMARY KEY (project, session, number, author),
    FOREIGN KEY (project, session, author) REFERENCES search_sessions (project, id, author) ON DELETE CASCADE
);

-- How many passages have each term. With a row for each author, senders never wait for one another.
-- No term starts with `#`, so `#passages` and `#words` hold the totals.
CREATE TABLE term_counts (
    project bigint,
    term text COLLATE "C",
    author text,
    count bigint NOT NULL,
    PRIMARY KEY (project, term, author),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);

CREATE FUNCTION counted_terms(terms tsvector, length integer) RETURNS TABLE (term text, count integer)
LANGUAGE sql IMMUTABLE BEGIN ATOMIC
    SELECT unnest(tsvector_to_array(terms)), 1 UNION ALL VALUES ('#passages', 1), ('#words', length);
END;

CREATE FUNCTION count_added_terms() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
BEGIN
    INSERT INTO term_counts AS old_row
    SELECT project, term COLLATE "C", author, sum(count) FROM changed, counted_terms(terms, length)
    GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    ON CONFLICT (project, term, author) DO UPDATE SET count = old_row.count + excluded.count;
    RETURN NULL;
END $$;

-- A word that was only in what is removed must not stay behind here.
CREATE FUNCTION count_removed_terms() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
BEGIN
    WITH gone AS (
        SELECT project, term COLLATE "C", author, sum(count) AS count FROM changed, counted_terms(terms, length)
        GROUP BY 1, 2, 3
    ), lowered AS (
        UPDATE term_counts AS kept SET count = kept.count - gone.count FROM gone
        WHERE (kept.project, kept.term, kept.author) = (gone.project, gone.term, gone.author)
        AND kept.count > gone.count
    )
    DELETE FROM term_counts AS kept USING gone
    WHERE (kept.project, kept.term, kept.author) = (gone.project, gone.term, gone.author)
    AND kept.count <= gone.count;
    RETURN NULL;
END $$;

-- Otherwise a role could attach them to a table of its own, and change anybody's counts.
REVOKE EXECUTE ON FUNCTION count_added_terms, count_removed_terms FROM PUBLIC;
CREATE TRIGGER added AFTER INSERT ON passages REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_added_terms();
CREATE TRIGGER removed AFTER DELETE ON passages REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_removed_terms();

DO $$
DECLARE
    granted text := 'project = ANY ((SELECT my_projects())::bigint[])';
    own text := granted || ' AND author = author()';
    name text;
BEGIN
    FOREACH name IN ARRAY '{search_sessions, passages, passage_vectors, sketches, term_counts}'::text[] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY members_read ON %I FOR SELECT USING (%s)', name, granted);
        EXECUTE format('CREATE POLICY authors_add ON %I FOR INSERT WITH CHECK (%s)', name, own);
        EXECUTE format('CREATE POLICY authors_change ON %I FOR UPDATE USING (%s)', name, own);
        EXECUTE format('CREATE POLICY authors_remove ON %I FOR DELETE USING (%s)', name, own);
    END LOOP;
END $$;
GRANT SELECT ON search_sessions, passages, passage_vectors, sketches, term_counts TO PUBLIC;
GRANT INSERT (project, name, head, observer, source, branches, files, started, ended, size, label),
    UPDATE (head, observer, source, branches, files, started, ended, size, label, model, pending)
    ON search_sessions TO PUBLIC;
GRANT INSERT, DELETE ON passages TO PUBLIC;
GRANT INSERT, UPDATE, DELETE ON passage_vectors, sketches TO PUBLIC;

-- From `source` to `until`, NULL is no condition.
CREATE TYPE search_scope AS (
    projects bigint[], authors text[], source text, branch text, file text,
    since double precision, until double precision, with_observers boolean
);

-- Row-level security keeps a query from using a GIN index, whose operators are not leakproof. So this function
-- runs as the owner, and checks membership itself. The index alone decides where `file` is a single name.
CREATE FUNCTION sessions_with_file(file text) RETURNS SETOF bigint LANGUAGE plpgsql STABLE STRICT
SECURITY DEFINER SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan
SET enable_seqscan = off SET jit = off SET work_mem = '32MB' AS $$
DECLARE
    granted bigint[] := my_projects();
    parts text[] := parts_of_paths(ARRAY[file]);
BEGIN
    RETURN QUERY SELECT id FROM search_sessions
    WHERE parts_of_paths(files) @> parts AND (project = ANY (granted)) IS TRUE
    AND (file ~ '^/[^/]{1,199}/$' OR strpos(array_to_string(files, E'\n'), file) > 0);
END $$;

CREATE FUNCTION sessions_in(scope search_scope) RETURNS SETOF search_sessions LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT * FROM search_sessions AS s
    WHERE s.project = ANY ((scope).projects) AND s.author = ANY ((scope).authors) AND s.size > 0
    AND ((scope).source IS NULL OR s.source = (scope).source)
    AND ((scope).branch IS NULL OR (scope).branch = ANY (s.branches))
    AND ((scope).file IS NULL OR s.id IN (SELECT sessions_with_file((scope).file)))
    AND ((scope).since IS NULL OR s.ended >= (scope).since)
    AND ((scope).until IS NULL OR s.started <= (scope).until)
    AND ((scope).with_observers OR NOT s.observer);
END;

-- BM25, and a bit for each of the query's `units` that the passage has. `words` has one word of each unit.
-- `ts_rank` is the quickest way to a word's frequency f: it is about 1 - 1 / (1.645 (f + 0.5)).
CREATE FUNCTION keyword_score(
    terms tsvector, relative_length double precision, units tsquery[], words tsquery[], weights double precision[]
) RETURNS TABLE (score double precision, matched bigint) LANGUAGE sql IMMUTABLE BEGIN ATOMIC
    SELECT sum(weight * 2.2 / (1 + (0.3 + 0.9 * relative_length)
            / (0.608 / greatest(1 - ts_rank('{1, 1, 1, 1}', terms, word), 0.001::real) - 0.55))),
        bit_or(1::bigint << (number::integer - 1))
    FROM unnest(units, words, weights) WITH ORDINALITY AS each_unit (unit, word, weight, number)
    WHERE terms @@ unit;
END;

-- For the sake of its GIN index, this too runs as the owner and checks membership itself.
-- It scores at most `most_passages` for each of `tiers`.
-- Where all the words are very common, the index gives a random sample of their passages.
-- `way` is `all`, `filtered` if each session must be checked, or `few` if it is quicker to read them all.
CREATE FUNCTION sessions_by_keyword(
    scope search_scope, way text, tiers tsquery[], most_passages integer, most_sessions integer,
    average_length double precision, units tsquery[], words tsquery[], weights double precision[]
) RETURNS SETOF bigint LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT
SET plan_cache_mode = force_custom_plan SET enable_seqscan = off SET enable_indexscan = off
SET jit = off SET work_mem = '32MB' SET gin_fuzzy_search_limit = 40000 AS $$
DECLARE
    since double precision := coalesce((scope).since, '-infinity');
    until double precision := coalesce((scope).until, 'infinity');
    tier tsquery;
    sessions bigint[];
    kinds boolean[];
    scores double precision[];
BEGIN
    scope.projects := ARRAY(SELECT unnest(scope.projects) INTERSECT SELECT unnest(my_projects()));
    FOREACH tier IN ARRAY tiers LOOP
        SELECT sessions || array_agg(session), kinds || array_agg(curated), scores || array_agg(score)
        INTO sessions, kinds, scores
        FROM (
            SELECT p.session, p.curated, p.terms, p.length FROM passages AS p
            WHERE way <> 'few' AND p.terms @@ tier AND p.time BETWEEN since AND until
            -- `IS TRUE` keeps the planner from also reading the whole primary key.
            AND (p.project = ANY (scope.projects) AND p.author = ANY (scope.authors)) IS TRUE
            AND (way = 'all' OR (p.session IN (SELECT id FROM sessions_in(scope))) IS TRUE)
            UNION ALL
            SELECT p.session, p.curated, p.terms, p.length FROM sessions_in(scope) AS s, LATERAL (
                SELECT * FROM passages WHERE project = s.project AND session = s.id OFFSET 0
            ) AS p
            WHERE way = 'few' AND p.terms @@ tier AND p.time BETWEEN since AND until
            LIMIT most_passages
        ) AS found, keyword_score(terms, length / average_length, units, words, weights);
    END LOOP;
    RETURN QUERY SELECT session FROM (
        SELECT session, max(score) AS score FROM unnest(sessions, kinds, scores) AS found (session, kind, score)
        GROUP BY session, kind
    ) AS best GROUP BY session ORDER BY sum(score) DESC NULLS LAST, session DESC LIMIT most_sessions;
END $$;
