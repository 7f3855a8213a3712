"""Tables, queries, migrations, jobs and artifacts."""
