-- Under a publication, PostgreSQL refuses to update a table that has neither a primary key nor another replica
-- identity. These have one row each.
ALTER TABLE count_rounds REPLICA IDENTITY FULL;
ALTER TABLE audit_sealer REPLICA IDENTITY FULL;
ALTER TABLE audit_sink REPLICA IDENTITY FULL;
