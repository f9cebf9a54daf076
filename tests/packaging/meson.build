# A user's project. scripts/package-test copies it, and adds first.c and perhaps a wrap.
project('user', 'c')

cuwright = dependency('cuwright', version: '>= 1.0')
executable('first', 'first.c', dependencies: cuwright, install: true)

if get_option('plugins')
  # An installed copy has the name, and a subproject answers to the keyword.
  inside = dependency('cuwright-static', required: false)
  if not inside.found()
    inside = dependency('cuwright', static: true)
  endif
  foreach name : ['a', 'b']
    shared_module(name, 'plugin.c', name_prefix: '', dependencies: inside)
  endforeach
endif
