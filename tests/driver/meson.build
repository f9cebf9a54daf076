suites += {'driver': files('common.c', 'process.c', 'versions.c')}
host += executable('stress', 'stress.c', dependencies: internal_dep)
