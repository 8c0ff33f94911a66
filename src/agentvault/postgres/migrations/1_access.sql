-- Who may use which project. Every role gets the same privileges, and the policies decide.
-- The owner of the tables is not bound by the policies, so a client's own statements name their author too.

GRANT USAGE ON SCHEMA agentvault TO PUBLIC;

CREATE TABLE migrations (number integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now());
ALTER TABLE migrations ENABLE ROW LEVEL SECURITY;
CREATE POLICY anyone_reads ON migrations FOR SELECT USING (true);
GRANT SELECT ON migrations TO PUBLIC;

-- `remote` and `root_commit` tell a project from its namesakes. Either may be unknown.
CREATE TABLE projects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL CHECK (length(name) BETWEEN 1 AND 200),
    remote text NOT NULL DEFAULT '' CHECK (length(remote) <= 1000),
    root_commit text NOT NULL DEFAULT '' CHECK (root_commit ~ '^([0-9a-f]{40}|[0-9a-f]{64})?$')
);
CREATE UNIQUE INDEX projects_by_name ON projects (lower(name));

-- A role is stored by its ID, so that a new role with a dropped one's name is granted nothing.
CREATE TABLE members (
    project bigint REFERENCES projects ON DELETE CASCADE,
    member regrole,
    PRIMARY KEY (project, member)
);

-- The role that logged in. Neither SET ROLE nor a SECURITY DEFINER function changes it.
CREATE FUNCTION author() RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN session_user::text;

CREATE FUNCTION is_owner() RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
RETURN pg_has_role(session_user, (SELECT nspowner FROM pg_namespace WHERE nspname = 'agentvault'), 'USAGE');

-- A policy says `project = ANY ((SELECT my_projects())::bigint[])`, which runs this once for a statement.
CREATE FUNCTION my_projects() RETURNS bigint[] LANGUAGE plpgsql STABLE PARALLEL SAFE
SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
BEGIN
    IF is_owner() THEN
        RETURN ARRAY(SELECT id FROM projects);
    END IF;
    RETURN ARRAY(SELECT DISTINCT project FROM members WHERE pg_has_role(session_user, member::oid, 'USAGE'));
END $$;

ALTER TABLE projects ENABLE ROW LEVEL SECURITY;
CREATE POLICY members_read ON projects FOR SELECT USING (id = ANY ((SELECT my_projects())::bigint[]));
ALTER TABLE members ENABLE ROW LEVEL SECURITY;
CREATE POLICY members_read ON members FOR SELECT USING (project = ANY ((SELECT my_projects())::bigint[]));
GRANT SELECT ON projects, members TO PUBLIC;

-- The owner may grant a project by its name alone. The first member to share it says which repository it is.
CREATE FUNCTION identify_project(project bigint, its_remote text, its_root_commit text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
    UPDATE projects SET remote = its_remote, root_commit = its_root_commit
    WHERE id = project AND id = ANY (my_projects()) AND remote = '' AND root_commit = ''
$$;

-- An author shares a project. Deleting the row removes all that refers to it, and needs no grant.
CREATE TABLE shares (
    project bigint REFERENCES projects ON DELETE CASCADE,
    author text DEFAULT author(),
    PRIMARY KEY (project, author)
);
ALTER TABLE shares ENABLE ROW LEVEL SECURITY;
CREATE POLICY members_read ON shares FOR SELECT
    USING (project = ANY ((SELECT my_projects())::bigint[]) OR author = author());
CREATE POLICY authors_add ON shares FOR INSERT
    WITH CHECK (project = ANY ((SELECT my_projects())::bigint[]) AND author = author());
CREATE POLICY authors_remove ON shares FOR DELETE USING (author = author());
GRANT SELECT, INSERT, DELETE ON shares TO PUBLIC;
