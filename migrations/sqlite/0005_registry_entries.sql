CREATE TABLE registry_entries (
    name         text PRIMARY KEY,
    digest       text NOT NULL,
    published_at text NOT NULL,
    updated_at   text NOT NULL
) STRICT;
