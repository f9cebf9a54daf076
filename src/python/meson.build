# The package is laid out in this folder of the build, so PYTHONPATH can name that.
python_sources = files(
  'arrays.c',
  'callbacks.c',
  'fields.c',
  'functions.c',
  'handle.c',
  'launcher.c',
  'module.c',
  'status.c',
  'structs.c',
  'value.c',
)
subdir('cuwright')
