suites += {'cli': files('command.c')}
modules += cli # so that the tests depend on it
