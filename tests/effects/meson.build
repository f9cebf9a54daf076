# The tests of examples/effects, and what they pass off as plugins and as rebuilt device code.
if not libpng.found()
  subdir_done()
endif

suites += {
  'effects': files(
    '../../examples/effects/plugins/scale.c',
    '../driver/common.c',
    'folder.c',
    'host.c',
    'ring.c',
    'scaler.c',
  ),
  'gpu': suites['gpu'] + files(
    '../gpu/effects.c',
    '../gpu/effects_nv12.c',
    'folder.c',
    'frames.c',
    'nv12_reference.c',
    'reference.c',
  ),
}

foreach name, flags : {'future': [], 'no_entry': ['-Deffect_plugin=something_else']}
  modules += shared_module(
    name,
    'future.c',
    name_prefix: '',
    c_args: flags,
    include_directories: public_include,
  )
endforeach

foreach name, flags : {'wash': [], 'renamed': ['-DKERNEL=apply2'], 'widened': ['-DSIDE=size_t']}
  modules += custom_target(
    input: 'wash.cu',
    output: name + '.fatbin',
    depfile: name + '.fatbin.d',
    command: nvcc_command + nvcc_formats['fatbin'] + flags,
    build_by_default: true,
  )
endforeach
