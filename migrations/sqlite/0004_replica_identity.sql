-- Only PostgreSQL has replica identities. This keeps the two databases' numbers in step.
SELECT 1;
