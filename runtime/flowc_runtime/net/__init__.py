"""HTTP as every adapter speaks it: one bounded client, credentials, retries and redaction."""
