# Builds the device code. This folder has the sources of the examples' kernels. The tests' are in
# tests/modules, and the benchmarks' are in bench/modules.
#
# Programs find all the compiled files in modules/ of the build folder. Meson puts a file in the
# folder that has its rule, so all the rules are here and in the subfolders.
test_modules = '../tests/modules'
bench_modules = '../bench/modules'

module_sm = get_option('module_sm').to_string()
nvcc_formats = {
  'ptx': ['-ptx', '-arch=compute_75'],
  'cubin': ['-cubin', '-arch=sm_' + module_sm],
  # The PTX that the cubin was made from is there to be analysed, and compute_75 for older GPUs.
  'fatbin': [
    '-fatbin',
    '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(module_sm),
    '-gencode=arch=compute_75,code=compute_75',
  ],
}
nvcc_command = [nvcc, '-std=c++17', '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@']

# One run of nvcc gives all three formats. The outputs are the fatbin, the cubin and the PTX.
nvcc_all_formats = [
  find_program('../scripts/compile-module'),
  '@OUTPUT@',
  [nvcc, '-std=c++17', '-MD', '-MF', '@DEPFILE@', '@INPUT@', nvcc_formats['fatbin']],
]

# Each is built in all three formats, as name: [source, flags].
module_sources = {
  'edition1': [test_modules / 'edition.cu', '-DEDITION=1'],
  'edition2': [test_modules / 'edition.cu', '-DEDITION=2'],
  'extensible': [bench_modules / 'steps.cu', '-ewp'],
  'fixed_owner': [test_modules / 'fixed_link.cu', ['-rdc=true', '-DOWNER']],
  'fixed_user': [test_modules / 'fixed_link.cu', '-rdc=true'],
  'scene_locate_rdc': ['scene_locate.cu', '-rdc=true'],
  'scene_shade_rdc': ['scene_shade.cu', '-rdc=true'],
}
foreach name : [
  'fill',
  'physics_setup',
  'physics_step',
  'regression',
  'scalar',
  'scene_locate',
  'scene_shade',
  'soft_cap',
  'table',
  'twice',
]
  module_sources += {name: [name + '.cu', []]}
endforeach
foreach name : [
  'clusters',
  'context_limits',
  'fixed',
  'members',
  'mistakes',
  'mix',
  'mix_derived',
  'probes',
  'relay',
  'reports',
  'stalls',
  'strays',
]
  module_sources += {name: [test_modules / name + '.cu', []]}
endforeach
foreach name : [
  'chain',
  'filter',
  'seven',
  'step_settings',
  'steps',
  'workloads',
]
  module_sources += {name: [bench_modules / name + '.cu', []]}
endforeach

modules = []
foreach name, source : module_sources
  modules += custom_target(
    name,
    input: source[0],
    output: [name + '.fatbin', name + '.cubin', name + '.ptx'],
    depfile: name + '.d',
    command: nvcc_all_formats + source[1],
    build_by_default: true,
  )
endforeach

# CUB's headers are slow to compile, so this has one format and one architecture.
modules += custom_target(
  input: bench_modules / 'steps_with_cub.cu',
  output: 'steps_with_cub.fatbin',
  depfile: 'steps_with_cub.fatbin.d',
  command: nvcc_command + ['-fatbin', '-arch=sm_' + module_sm],
  build_by_default: true,
)

modules += custom_target(
  input: test_modules / 'cub_blocks.cu',
  output: 'cub_blocks.ptx',
  depfile: 'cub_blocks.ptx.d',
  command: nvcc_command + nvcc_formats['ptx'],
  build_by_default: true,
)

# Tensor maps need sm_90, whatever the other modules are built for.
tiles_sm = get_option('module_sm') < 90 ? '90' : module_sm
foreach format, arch : {'ptx': 'compute_90', 'cubin': 'sm_' + tiles_sm, 'fatbin': 'sm_' + tiles_sm}
  modules += custom_target(
    input: 'tiles.cu',
    output: 'tiles.' + format,
    depfile: 'tiles.' + format + '.d',
    command: nvcc_command + ['-' + format, '-arch=' + arch],
    build_by_default: true,
  )
endforeach

# A cubin whose only PTX is for another architecture.
modules += custom_target(
  'mistakes_old_ptx',
  input: test_modules / 'mistakes.cu',
  output: 'mistakes_old_ptx.fatbin',
  depfile: 'mistakes_old_ptx.d',
  command: nvcc_command + [
    '-fatbin',
    '-gencode=arch=compute_@0@,code=sm_@0@'.format(module_sm),
    '-gencode=arch=compute_75,code=compute_75',
  ],
  build_by_default: true,
)

# One source with and without ptxas options, in each form whose PTX can be compiled.
ptxas_options = ['-fmad=false', '-Xptxas=-dlcm=cg', '-maxrregcount=64', '-lineinfo']
foreach output, flags : {
  'options.ptx': nvcc_formats['ptx'],
  'options_ptx.fatbin': ['-fatbin', '-arch=compute_75', ptxas_options],
  'options_both.fatbin': ['-fatbin', '-arch=sm_' + module_sm, ptxas_options],
  'options_rdc.fatbin': ['-fatbin', '-arch=compute_75', '-rdc=true', ptxas_options],
  'options.o': ['-c', '-arch=compute_75', ptxas_options],
  'options_debug.fatbin': ['-fatbin', '-arch=compute_75', '-G'],
}
  modules += custom_target(
    input: test_modules / 'options.cu',
    output: output,
    depfile: output + '.d',
    command: nvcc_command + flags,
    build_by_default: true,
  )
endforeach

modules_include = include_directories('.', '../tests/modules', '../bench/modules')

subdir('contained')
subdir('formats')
subdir('fusion')
subdir('inference')
subdir('lto')
subdir('names')
subdir('restricted')
subdir('solver')
