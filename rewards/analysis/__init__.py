"""What schemes pay on recorded play: rescoring, audits and findings."""
