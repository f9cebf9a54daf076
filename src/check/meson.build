sources += files('check.c', 'constants.c', 'findings.c', 'kernels.c', 'types.c')
