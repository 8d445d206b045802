-- The record of the script that made a call.
ALTER TABLE audit_events ADD COLUMN parent blob;
CREATE INDEX audit_events_by_parent ON audit_events (parent, id) WHERE parent IS NOT NULL;
