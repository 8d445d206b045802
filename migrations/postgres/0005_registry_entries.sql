-- When each entry of the MCP registry appeared and last changed, so that every replica gives the same times.
CREATE TABLE registry_entries (
    name         text PRIMARY KEY,
    digest       text NOT NULL,
    published_at timestamptz NOT NULL,
    updated_at   timestamptz NOT NULL
);
