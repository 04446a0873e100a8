"""Terms, schemes, statistics, findings and audits."""
