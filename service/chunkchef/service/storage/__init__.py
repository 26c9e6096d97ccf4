"""Everything that outlives a process: tables, migrations, files and sealed secrets."""
