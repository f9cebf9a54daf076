sources += files('save.c')
if jansson.found()
  sources += files(
    'data.c',
    'document.c',
    'inventory.c',
    'memory.c',
    'names.c',
    'values.c',
    'variables.c',
  )
endif
