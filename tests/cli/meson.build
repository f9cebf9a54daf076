suites += {'cli': files('command.c')}
