sources += files('demangle.c', 'itanium.c', 'params.c')
