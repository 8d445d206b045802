-- How many of a quota's calls replicas have taken ahead of use. They are part of its level.
ALTER TABLE counts ADD COLUMN leased bigint NOT NULL DEFAULT 0;

-- A few bits of a digest of whoever caused the record: enough to tell who has the most, too few to tell who that is.
ALTER TABLE oauth_records ADD COLUMN owner integer NOT NULL DEFAULT 0;
