suites += {'cli': files('command.c', 'help.c', 'run.c', 'table.c')}
