-- What guards found, and what would have acted but for shadow mode. Each is a JSON list.
ALTER TABLE audit_outcomes ADD COLUMN findings text;
ALTER TABLE audit_outcomes ADD COLUMN shadow text;
CREATE INDEX audit_outcomes_with_findings ON audit_outcomes (id) WHERE findings IS NOT NULL;
CREATE INDEX audit_outcomes_with_shadow ON audit_outcomes (id) WHERE shadow IS NOT NULL;

-- The latest call of each tool that put a label in a caller's history. `client` is empty for a token that names none.
CREATE TABLE history (
    principal  text NOT NULL,
    client     text NOT NULL,
    label      text NOT NULL,
    server     text NOT NULL,
    tool       text NOT NULL,
    record     blob,
    time       text NOT NULL,
    expires_at text NOT NULL,
    PRIMARY KEY (principal, client, label, server, tool)
) STRICT;
