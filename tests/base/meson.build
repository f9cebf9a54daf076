suites += {'base': files('containers.c', 'errors.c', 'structs.c')}
