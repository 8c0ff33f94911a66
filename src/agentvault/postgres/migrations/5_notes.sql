-- Notes and todos. A note is its author's row, and each change to it is a row of whoever made the change.

CREATE TABLE notes (
    project bigint,
    id text CHECK (length(id) BETWEEN 1 AND 200 AND id !~ '[\x01-\x1f\x7f]'),
    author text NOT NULL DEFAULT author(),
    is_work boolean NOT NULL,  -- A todo or a mission, to which any member may add a version.
    PRIMARY KEY (project, id),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY members_read ON notes FOR SELECT USING (project = ANY ((SELECT my_projects())::bigint[]));
CREATE POLICY authors_add ON notes FOR INSERT
    WITH CHECK (project = ANY ((SELECT my_projects())::bigint[]) AND author = author());
CREATE POLICY authors_remove ON notes FOR DELETE USING (author = author());
GRANT SELECT, INSERT, DELETE ON notes TO PUBLIC;

-- The version with the highest number counts. The others are deleted as soon as somebody may.
CREATE TABLE note_versions (
    project bigint,
    note text,
    version bigint,
    author text NOT NULL DEFAULT author(),
    digest text NOT NULL,  -- The SHA-256 of the text, which the trigger sets.
    text text NOT NULL CHECK (octet_length(text) <= 1000000),
    PRIMARY KEY (project, note, version),
    FOREIGN KEY (project, note) REFERENCES notes ON DELETE CASCADE
);

CREATE FUNCTION latest_version(its_project bigint, its_note text) RETURNS bigint LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT coalesce(max(version), 0) FROM note_versions WHERE project = its_project AND note = its_note);
END $$;

CREATE FUNCTION is_my_note(its_project bigint, its_note text) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM notes WHERE project = its_project AND id = its_note AND author = author());

ALTER TABLE note_versions ENABLE ROW LEVEL SECURITY;
CREATE POLICY members_read ON note_versions FOR SELECT
    USING (project = ANY ((SELECT my_projects())::bigint[]));
CREATE POLICY members_add ON note_versions FOR INSERT WITH CHECK (
    author = author() AND EXISTS (
        SELECT FROM notes WHERE notes.project = note_versions.project AND notes.id = note
        AND (notes.author = author() OR (is_work AND version > 1))
    )
);
-- What an author takes out of a todo must not stay behind in a teammate's earlier version of it.
CREATE POLICY outdated_go ON note_versions FOR DELETE
    USING ((author = author() OR is_my_note(project, note)) AND version < latest_version(project, note));
GRANT SELECT, INSERT, DELETE ON note_versions TO PUBLIC;

-- A version must be the next one, so of two changes to the same version only one is taken.
CREATE FUNCTION check_note_version() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    is_todo boolean := (SELECT is_work FROM notes WHERE project = NEW.project AND id = NEW.note);
BEGIN
    IF is_todo IS NULL THEN
        RAISE 'There is no such note.' USING ERRCODE = 'AV412';
    END IF;
    IF is_todo THEN
        PERFORM fence_write(NEW.project, NEW.note);
    END IF;
    PERFORM pg_advisory_xact_lock(hashtextextended('agentvault note ' || NEW.note, NEW.project));
    IF NEW.version <> latest_version(NEW.project, NEW.note) + 1 THEN
        RAISE 'The note has changed since it was read.' USING ERRCODE = 'AV412';
    END IF;
    NEW.digest := encode(sha256(convert_to(NEW.text, 'UTF8')), 'hex');
    RETURN NEW;
END $$;
CREATE TRIGGER is_next BEFORE INSERT ON note_versions FOR EACH ROW EXECUTE FUNCTION check_note_version();

-- The hashes of the IDs that an author has taken back, so that their other machines do not send them again.
CREATE TABLE withdrawn_notes (
    project bigint,
    author text DEFAULT author(),
    hash text CHECK (length(hash) = 64),
    PRIMARY KEY (project, author, hash),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);
ALTER TABLE withdrawn_notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY authors_only ON withdrawn_notes
    USING (project = ANY ((SELECT my_projects())::bigint[]) AND author = author());
GRANT SELECT, INSERT, DELETE ON withdrawn_notes TO PUBLIC;

-- Compare and swap: `expected` is the digest of the latest version, or null for a new note.
-- It runs with the caller's rights, and changes nothing unless it returns 'saved'.
CREATE FUNCTION put_note(its_project bigint, its_id text, is_todo boolean, expected text, new_text text)
RETURNS text LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    latest bigint := 0;
BEGIN
    IF expected IS NULL THEN
        INSERT INTO notes (project, id, is_work) VALUES (its_project, its_id, is_todo);
        DELETE FROM withdrawn_notes WHERE project = its_project AND author = author()
        AND hash = encode(sha256(convert_to(its_id, 'UTF8')), 'hex');
    ELSE
        SELECT max(version) INTO latest FROM note_versions
        WHERE project = its_project AND note = its_id AND digest = expected;
        IF latest IS NULL THEN
            RETURN 'stale';
        END IF;
    END IF;
    INSERT INTO note_versions (project, note, version, text) VALUES (its_project, its_id, latest + 1, new_text);
    DELETE FROM note_versions WHERE project = its_project AND note = its_id AND version <= latest
    AND (author = author() OR is_my_note(project, note));
    RETURN 'saved';
EXCEPTION
    WHEN SQLSTATE 'AV409' THEN RETURN 'held';
    WHEN SQLSTATE 'AV412' OR unique_violation OR foreign_key_violation THEN RETURN 'stale';
    WHEN insufficient_privilege THEN RETURN 'refused';
END $$;
