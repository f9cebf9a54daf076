sources += files('access.c', 'history.c', 'plan.c', 'reduce.c')
