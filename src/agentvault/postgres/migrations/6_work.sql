-- Claims, agents, checkpoints and events. Members can only read the tables of claims and agents, and change
-- them through the functions below, which act in the name of `author()` and by the server's clock.

CREATE FUNCTION clock() RETURNS timestamptz LANGUAGE sql RETURN clock_timestamp();

-- When a running agent counts as gone, unless it sends another heartbeat.
CREATE FUNCTION next_silence() RETURNS timestamptz LANGUAGE sql RETURN clock() + interval '60 seconds';

CREATE DOMAIN short_line AS text CHECK (length(VALUE) <= 300 AND VALUE !~ '[\x01-\x1f\x7f]');
CREATE DOMAIN calendar_time AS timestamptz CHECK (VALUE BETWEEN '0002-01-01Z' AND '9998-01-01Z');

CREATE TABLE work_locks (project bigint PRIMARY KEY REFERENCES projects ON DELETE CASCADE);

-- One for each transaction, so that a client whose connection broke can ask whether it was committed.
CREATE TABLE receipts (
    project bigint,
    author text DEFAULT author(),
    id uuid,
    time timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (project, author, id),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);
CREATE INDEX receipts_by_time ON receipts (project, author, time);

-- `item` is a todo's ID, or the ID of a step or a bug followed by `@plan`. A claim that has lapsed stays until
-- its holder claims again or lets go, so that a late write is recognised.
CREATE TABLE claims (
    project bigint,
    item short_line,
    author text,
    holder short_line,
    machine short_line NOT NULL,
    pid bigint,  -- The process of an agent, which means something only on its machine. A shell has none.
    born float8,
    terminal bigint,
    terminal_born float8,
    token uuid NOT NULL,
    lease float8 NOT NULL CHECK (lease > 0 AND lease <= 31536000),
    expires timestamptz NOT NULL,
    silent_after timestamptz NOT NULL,
    PRIMARY KEY (project, item, author, holder),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);

CREATE FUNCTION is_live(claim claims) RETURNS boolean LANGUAGE sql
RETURN least(claim.expires, claim.silent_after) > clock();

-- Nobody can change this record, and it outlasts the shares of those whom it names.
CREATE TABLE forced_releases (
    project bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    time timestamptz NOT NULL,
    item text NOT NULL,
    author text NOT NULL,
    name short_line NOT NULL,
    former_author text NOT NULL,
    former_holder text NOT NULL
);
CREATE INDEX forced_releases_by_time ON forced_releases (project, time);

-- A note's new status may take days to reach another checkout. Work that is reopened keeps its row.
CREATE TABLE finished_work (
    project bigint,
    item short_line,
    author text NOT NULL,
    is_finished boolean NOT NULL,
    PRIMARY KEY (project, item),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);

CREATE TABLE agents (
    project bigint,
    author text,
    connection short_line,
    machine short_line NOT NULL,
    pid bigint,
    born float8,
    name short_line NOT NULL,
    role text NOT NULL CHECK (role IN ('person', 'worker', 'supervisor')),
    registered timestamptz NOT NULL,
    seen timestamptz NOT NULL,
    silent_after timestamptz NOT NULL,
    PRIMARY KEY (project, author, connection),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);

CREATE TABLE checkpoints (
    project bigint,
    id short_line,
    author text NOT NULL DEFAULT author(),
    position bigint GENERATED ALWAYS AS IDENTITY,
    source short_line NOT NULL,
    blocking boolean NOT NULL,
    created calendar_time NOT NULL,
    updated calendar_time NOT NULL,
    question text NOT NULL CHECK (octet_length(question) <= 16000),  -- JSON.
    PRIMARY KEY (project, id),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);

-- An answer belongs to its question. It is never changed, and goes only with that.
CREATE TABLE answers (
    project bigint,
    checkpoint short_line,
    author text NOT NULL DEFAULT author(),
    name short_line NOT NULL,
    time timestamptz NOT NULL DEFAULT clock(),
    answer text NOT NULL CHECK (octet_length(answer) <= 32000),  -- JSON.
    PRIMARY KEY (project, checkpoint),
    FOREIGN KEY (project, checkpoint) REFERENCES checkpoints ON DELETE CASCADE
);

-- An event has no text of its own. A client words it from the checkpoint, so it cannot misname an author.
CREATE TABLE events (
    project bigint,
    id bigint GENERATED ALWAYS AS IDENTITY,
    checkpoint short_line NOT NULL,
    is_answer boolean NOT NULL,
    PRIMARY KEY (project, id),
    UNIQUE (project, checkpoint, is_answer),
    FOREIGN KEY (project, checkpoint) REFERENCES checkpoints ON DELETE CASCADE
);

CREATE TABLE deliveries (
    project bigint,
    event bigint,
    author text DEFAULT author(),
    connection short_line,
    request short_line,
    is_push boolean NOT NULL,
    PRIMARY KEY (project, event, author, connection),
    FOREIGN KEY (project, event) REFERENCES events ON DELETE CASCADE,
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);
CREATE INDEX deliveries_by_request ON deliveries (project, author, request);

-- Calls that changed a checkpoint, so that one sent again changes nothing.
CREATE TABLE requests (
    project bigint,
    author text DEFAULT author(),
    id short_line,
    checkpoint short_line NOT NULL,
    time timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (project, author, id),
    FOREIGN KEY (project, author) REFERENCES shares ON DELETE CASCADE
);

-- Access

ALTER TABLE work_locks ENABLE ROW LEVEL SECURITY;

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['claims', 'forced_releases', 'finished_work', 'agents', 'checkpoints', 'answers',
                                'events', 'deliveries'] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY members_read ON %I FOR SELECT
                        USING (project = ANY ((SELECT my_projects())::bigint[]))', name);
        EXECUTE format('GRANT SELECT ON %I TO PUBLIC', name);
    END LOOP;
    FOREACH name IN ARRAY ARRAY['checkpoints', 'answers', 'deliveries', 'receipts', 'requests'] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY authors_write ON %I
                        USING (author = author() AND project = ANY ((SELECT my_projects())::bigint[]))', name);
    END LOOP;
END $$;

CREATE POLICY authors_announce ON events FOR INSERT WITH CHECK (author() = CASE
    WHEN is_answer THEN (SELECT a.author FROM answers a WHERE (a.project, a.checkpoint) = (events.project, events.checkpoint))
    ELSE (SELECT c.author FROM checkpoints c WHERE (c.project, c.id) = (events.project, events.checkpoint))
END);
CREATE POLICY askers_withdraw ON events FOR DELETE USING (
    author() = (SELECT c.author FROM checkpoints c WHERE (c.project, c.id) = (events.project, events.checkpoint))
);

GRANT INSERT (project, id, source, blocking, created, updated, question),
    UPDATE (source, blocking, updated, question), DELETE ON checkpoints TO PUBLIC;
GRANT INSERT (project, checkpoint, name, answer) ON answers TO PUBLIC;
GRANT INSERT (project, checkpoint, is_answer), DELETE ON events TO PUBLIC;
GRANT INSERT, UPDATE (request, is_push) ON deliveries TO PUBLIC;
GRANT SELECT ON receipts TO PUBLIC;
GRANT SELECT, INSERT, DELETE ON requests TO PUBLIC;

-- Any role can listen, so a notification says neither what has happened nor in which project.
CREATE FUNCTION notify_of_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NOTIFY agentvault_events;
    RETURN NULL;
END $$;
CREATE TRIGGER notifies AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION notify_of_event();

-- The transactions that have a project's lock, and wait for nobody.
CREATE FUNCTION lock_holders() RETURNS TABLE (pid integer, transaction text) LANGUAGE sql BEGIN ATOMIC
    SELECT held.pid, held.virtualtransaction FROM pg_locks AS held
    WHERE held.database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND held.relation = 'work_locks'::regclass AND held.mode = 'RowExclusiveLock'
    AND held.pid <> pg_backend_pid() AND pg_blocking_pids(held.pid) = '{}';
END;
REVOKE EXECUTE ON FUNCTION lock_holders FROM PUBLIC;

-- One transaction at a time changes a project's work. The lock is an update, so that a transaction that reads
-- from an older snapshot fails here. A client that is cut off while it holds the lock soon loses it.
-- One that keeps it through a whole wait is disconnected, if the owner is a member of `pg_signal_backend`.
CREATE FUNCTION lock_work(in_project bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp SET lock_timeout = '8s' AS $$
DECLARE
    earlier text[];
BEGIN
    IF (in_project = ANY (my_projects())) IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = 'This role is not granted the project.';
    END IF;
    PERFORM set_config('idle_in_transaction_session_timeout', '15s', true);
    FOR attempt IN 1..3 LOOP
        BEGIN
            INSERT INTO work_locks VALUES (in_project) ON CONFLICT (project) DO UPDATE SET project = in_project;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_terminate_backend(pid) FROM lock_holders() JOIN pg_stat_activity USING (pid)
            WHERE transaction = ANY (earlier) AND pg_has_role('pg_signal_backend', 'USAGE')
            AND usesysid IN (SELECT oid FROM pg_roles WHERE NOT rolsuper);
            earlier := ARRAY(SELECT transaction FROM lock_holders());
        END;
    END LOOP;
    RAISE SQLSTATE 'AV423' USING MESSAGE = format(
        'A transaction of %s keeps the work locked. The server''s administrator can end it.',
        coalesce((SELECT string_agg(DISTINCT usename, ', ') FROM lock_holders() JOIN pg_stat_activity USING (pid)),
                 'another role')
    );
END $$;

CREATE FUNCTION keep_answered_question() RETURNS trigger
LANGUAGE plpgsql SET search_path = agentvault, pg_temp AS $$
BEGIN
    PERFORM lock_work(OLD.project);
    IF EXISTS (SELECT FROM answers WHERE (project, checkpoint) = (OLD.project, OLD.id)) THEN
        RAISE SQLSTATE 'AV409' USING MESSAGE = 'That checkpoint is answered. Raise a new one to reopen it.';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER keeps_answered BEFORE UPDATE ON checkpoints FOR EACH ROW WHEN (NEW.question <> OLD.question)
EXECUTE FUNCTION keep_answered_question();

CREATE FUNCTION require_share(in_project bigint) RETURNS void
LANGUAGE plpgsql SET search_path = agentvault, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM shares WHERE project = in_project AND author = author()
                   AND project = ANY (my_projects())) THEN
        RAISE insufficient_privilege USING MESSAGE =
            'This role is not granted the project, or no longer shares it. Run `agentvault sync`.';
    END IF;
END $$;

CREATE FUNCTION begin_work(in_project bigint, receipt uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
BEGIN
    PERFORM require_share(in_project), lock_work(in_project);
    DELETE FROM receipts WHERE project = in_project AND author = author() AND time < clock() - interval '1 hour';
    INSERT INTO receipts (project, id) VALUES (in_project, receipt);
END $$;

-- Claims

-- Refuse a write to work that another role holds. No claim can change until the transaction ends.
CREATE FUNCTION fence_write(in_project bigint, note text) RETURNS void
LANGUAGE plpgsql SET search_path = agentvault, pg_temp AS $$
DECLARE
    other claims;
BEGIN
    PERFORM lock_work(in_project);
    SELECT * INTO other FROM claims
    WHERE project = in_project AND item IN (note, note || '@plan') AND author <> author() AND is_live(claims);
    IF FOUND THEN
        RAISE SQLSTATE 'AV409' USING MESSAGE = format('That work is held by %s (%s).', other.holder, other.author);
    END IF;
END $$;

-- Returns 'taken', 'held' or 'finished'. A holder that claims again keeps its first token.
CREATE FUNCTION take_claim(
    in_project bigint, its_item text, its_holder text, its_machine text, its_pid bigint, its_born float8,
    its_terminal bigint, its_terminal_born float8, its_token uuid, its_lease float8, is_reentrant boolean
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
DECLARE
    live claims;
BEGIN
    PERFORM lock_work(in_project);
    SELECT * INTO live FROM claims WHERE project = in_project AND item = its_item AND is_live(claims);
    IF FOUND AND (
        is_reentrant AND (live.author, live.holder) = (author(), its_holder)
        AND (live.pid IS NULL OR (live.machine, live.pid) = (its_machine, its_pid))
        AND (live.terminal IS NULL OR (live.machine, live.terminal) = (its_machine, its_terminal))
    ) IS NOT TRUE THEN
        RETURN 'held';
    END IF;
    IF EXISTS (SELECT FROM finished_work WHERE project = in_project AND item = its_item AND is_finished) THEN
        RETURN 'finished';
    END IF;
    -- The others end for good, whatever the clock does next.
    UPDATE claims SET expires = 'epoch' WHERE project = in_project AND item = its_item AND expires > 'epoch';
    DELETE FROM claims WHERE (project, item, author, holder) = (in_project, its_item, author(), its_holder);
    INSERT INTO claims VALUES (
        in_project, its_item, author(), its_holder, its_machine, its_pid, its_born, its_terminal,
        its_terminal_born, coalesce(live.token, its_token), its_lease, clock() + its_lease * interval '1 second',
        CASE WHEN its_pid IS NULL THEN 'infinity' ELSE next_silence() END
    );
    RETURN 'taken';
END $$;

-- End this role's claims on an item. The one under the given name is removed, and any other is kept as lapsed.
CREATE FUNCTION release_claim(in_project bigint, its_item text, its_holder text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
BEGIN
    PERFORM fence_write(in_project, its_item);
    UPDATE claims SET expires = 'epoch' WHERE (project, item, author) = (in_project, its_item, author());
    DELETE FROM claims WHERE (project, item, author, holder) = (in_project, its_item, author(), its_holder);
END $$;

-- The only way to end another role's live claim.
CREATE FUNCTION force_release(in_project bigint, its_item text, by_name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
BEGIN
    PERFORM lock_work(in_project);
    INSERT INTO forced_releases SELECT project, clock(), item, author(), by_name, author, holder FROM claims
    WHERE project = in_project AND item = its_item AND is_live(claims);
    UPDATE claims SET expires = 'epoch' WHERE project = in_project AND item = its_item;
    PERFORM release_claim(in_project, its_item, by_name);
END $$;

-- Undo a claim whose maker was told that it had failed.
CREATE FUNCTION abandon_claim(in_project bigint, its_token uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
BEGIN
    PERFORM lock_work(in_project);
    DELETE FROM claims WHERE (project, author, token) = (in_project, author(), its_token);
END $$;

CREATE FUNCTION record_finish(in_project bigint, its_item text, is_done boolean) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
BEGIN
    PERFORM fence_write(in_project, its_item);
    UPDATE finished_work SET is_finished = is_done, author = author()
    WHERE project = in_project AND item = its_item AND is_finished <> is_done;
    INSERT INTO finished_work SELECT in_project, its_item, author(), true WHERE is_done ON CONFLICT DO NOTHING;
END $$;

-- Agents

-- Say that an agent still runs, and return the role that it has. If it `is_active`, its leases start anew too.
-- A shell has no connection. Nothing is written more often than it needs to be, and nothing lapsed is revived.
CREATE FUNCTION heartbeat(
    in_project bigint, its_connection text, its_name text, its_role text, its_machine text, its_pid bigint,
    its_born float8, is_active boolean
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
DECLARE
    due timestamptz := next_silence() - interval '5 seconds';
BEGIN
    PERFORM require_share(in_project);
    IF NOT EXISTS (
        SELECT FROM claims WHERE (project, author, holder, machine) = (in_project, author(), its_name, its_machine)
        AND pid IS NOT DISTINCT FROM its_pid AND is_live(claims)
        AND (silent_after < due OR is_active AND expires < clock() + (lease - least(20, lease / 10)) * interval '1 second')
    ) AND (its_connection = '' OR EXISTS (
        SELECT FROM agents WHERE (project, author, connection) = (in_project, author(), its_connection)
        AND (name, role) = (its_name, its_role) AND silent_after >= due
    )) THEN
        RETURN its_role;
    END IF;
    PERFORM lock_work(in_project);
    UPDATE claims SET
        expires = CASE WHEN is_active THEN clock() + lease * interval '1 second' ELSE expires END,
        silent_after = CASE WHEN pid IS NULL THEN silent_after ELSE next_silence() END
    WHERE (project, author, holder, machine) = (in_project, author(), its_name, its_machine)
    AND pid IS NOT DISTINCT FROM its_pid AND is_live(claims);
    IF its_connection = '' THEN
        RETURN its_role;
    END IF;
    DELETE FROM agents WHERE project = in_project AND silent_after <= clock();
    IF its_role = 'supervisor' AND EXISTS (
        SELECT FROM agents WHERE project = in_project AND role = 'supervisor'
        AND (author, connection) <> (author(), its_connection)
    ) THEN
        its_role := 'worker';
    END IF;
    INSERT INTO agents VALUES (
        in_project, author(), its_connection, its_machine, its_pid, its_born, its_name, its_role, clock(), clock(),
        next_silence()
    ) ON CONFLICT (project, author, connection) DO UPDATE SET
        name = its_name, role = its_role, silent_after = excluded.silent_after,
        seen = CASE WHEN is_active THEN excluded.seen ELSE agents.seen END;
    RETURN its_role;
END $$;

-- A machine knows at once that one of its processes has ended, and need not wait for the silence.
CREATE FUNCTION process_ended(in_project bigint, its_machine text, its_pid bigint, its_born float8) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
BEGIN
    PERFORM lock_work(in_project);
    UPDATE claims SET expires = 'epoch' WHERE (project, author, machine, pid) = (in_project, author(), its_machine, its_pid)
    AND born IS NOT DISTINCT FROM its_born;
    DELETE FROM agents WHERE (project, author, machine, pid) = (in_project, author(), its_machine, its_pid)
    AND born IS NOT DISTINCT FROM its_born;
END $$;

CREATE FUNCTION rename_holder(in_project bigint, its_machine text, its_pid bigint, old_name text, new_name text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = agentvault, pg_temp AS $$
BEGIN
    PERFORM lock_work(in_project);
    DELETE FROM claims replaced USING claims moved
    WHERE (replaced.project, replaced.item, replaced.author) = (moved.project, moved.item, moved.author)
    AND (moved.project, moved.author, moved.machine, moved.holder) = (in_project, author(), its_machine, old_name)
    AND moved.pid IS NOT DISTINCT FROM its_pid AND replaced.holder = new_name AND NOT is_live(replaced);
    UPDATE claims SET holder = new_name
    WHERE (project, author, machine, holder) = (in_project, author(), its_machine, old_name)
    AND pid IS NOT DISTINCT FROM its_pid AND NOT EXISTS (
        SELECT FROM claims other
        WHERE (other.project, other.item, other.author, other.holder) = (in_project, claims.item, author(), new_name)
    );
    UPDATE checkpoints SET source = new_name WHERE (project, author, source) = (in_project, author(), old_name);
END $$;
