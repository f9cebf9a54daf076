sources += files('arena.c', 'entry.c', 'error.c', 'map.c', 'object.c', 'vec.c')
