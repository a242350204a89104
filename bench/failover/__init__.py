"""PostgreSQL under faults, beside bare Patroni."""
