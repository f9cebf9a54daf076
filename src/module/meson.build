sources += files('compile.c', 'kernel.c', 'module.c', 'shadow.c', 'symbol.c', 'transfer.c', 'unit.c')
