sources += files(
  'cfg.c',
  'constant.c',
  'floats.c',
  'fold.c',
  'ir.c',
  'isa.c',
  'lexer.c',
  'module.c',
  'options.c',
  'parse.c',
  'pdl.c',
  'print.c',
  'variable.c',
)
subdir('summary')
subdir('bounds')
subdir('fuse')
