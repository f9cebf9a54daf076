# The same code in every format, for tests/image and tests/cli. The tests read these for fixed GPUs,
# so module_sm does not apply. Most are made from PTX, which spares nvcc its slow front end.
toolkit_version = cc.get_define('CUDA_VERSION', prefix: '#include <cuda.h>',
                                dependencies: cuda_headers).to_int()
formats_both = ['-gencode=arch=compute_90,code=[sm_90,compute_90]']
formats_packed = ['-fatbin', formats_both, '-Xfatbin=-compress-all']
formats_host = ['-arch=sm_90', '-Xcompiler=-fPIC']
formats_from_75 = [formats_host, '-gencode=arch=compute_75,code=compute_75']
formats_rdc_ptx = ['-ptx', '-rdc=true', '-arch=compute_75']
formats_shared = ['-shared', '-cudart=none', '--no-device-link', formats_host]

# Each is [output, inputs, nvcc flags]. An input is a source file or an earlier output.
formats = [
  ['sample.ptx', ['sample.cu'], ['-ptx', '-arch=compute_90']],
  ['sample_75.ptx', ['sample.cu'], ['-ptx', '-arch=compute_75']],
  ['sample_from_75.cubin', ['sample_75.ptx'], ['-cubin', '-arch=sm_90']],
  ['sample_debug.ptx', ['sample.cu'], ['-ptx', '-arch=compute_90', '-G']],
  ['sample.cubin', ['sample.ptx'], ['-cubin', '-arch=sm_90']],
  ['sample_75.cubin', ['sample_75.ptx'], ['-cubin', '-arch=sm_75']],
  ['sample_90a.cubin', ['sample.ptx'], ['-cubin', '-arch=sm_90a']],
  ['sample_debug.fatbin', ['sample_debug.ptx'], ['-fatbin', formats_both, '-G']],
  ['sample_raw.fatbin', ['sample.ptx'], ['-fatbin', formats_both, '--no-compress']],
  ['sample_lz4.fatbin', ['sample.ptx'],
   [formats_packed, toolkit_version >= 12080 ? ['-compress-mode=speed'] : []]],
  ['sample.o', ['sample.cu'], ['-c', formats_host]],
  ['sample_rdc.o', ['sample.cu'], ['-dc', formats_host]],
  ['sample.so', ['sample.o'], formats_shared],
  ['sample.a', ['sample.o'], ['-lib']],
  ['sample_program', ['sample.o', 'main.c'], formats_host],
  # The link step adds an empty unit for sm_75.
  ['stub_program', ['sample.o', 'main.c'], ['-arch=sm_75']],

  ['handwritten.cubin', ['handwritten.ptx'], ['-cubin', '-arch=sm_90']],
  ['several.fatbin', ['handwritten.ptx'], [
    '-fatbin',
    '-gencode=arch=compute_75,code=[sm_75,sm_80,sm_86,compute_75]',
    '-gencode=arch=compute_90a,code=sm_90a',
  ]],
  ['tegra.fatbin', ['handwritten.ptx'],
   ['-fatbin', '-gencode=arch=compute_75,code=[sm_80,sm_86,sm_87,compute_75]']],

  ['user.ptx', ['user.cu'], formats_rdc_ptx],
  ['owner.ptx', ['owner.cu'], formats_rdc_ptx],
  ['user.cubin', ['user.ptx'], ['-cubin', '-rdc=true', '-arch=sm_90']],
  ['owner.cubin', ['owner.ptx'], ['-cubin', '-rdc=true', '-arch=sm_90']],
  ['owner_whole.cubin', ['owner.ptx'], ['-cubin', '-arch=sm_90']],
  ['owner_lto.fatbin', ['owner.cu'],
   ['-fatbin', '-rdc=true', '-gencode=arch=compute_90,code=lto_90']],
  ['user.o', ['user.cu'], ['-dc', formats_host]],
  ['owner.o', ['owner.cu'], ['-dc', formats_host]],
  ['device_link.o', ['user.o', 'owner.o'], ['-dlink', formats_host]],
  ['emptied.cubin', ['user.o', 'owner.o'],
   ['-dlink', '-cubin', '-arch=sm_90', '-Xnvlink=--kernels-used=none']],
  ['unlinked.a', ['user.o', 'owner.o'], ['-lib']],
  ['linked.so', ['user.o', 'owner.o', 'device_link.o'], formats_shared],
  ['cubin_only.o', ['sample.cu'],
   ['-c', '-gencode=arch=compute_75,code=sm_75', '-Xcompiler=-fPIC']],
  ['user_75.o', ['user.cu'], ['-dc', formats_from_75]],
  ['owner_75.o', ['owner.cu'], ['-dc', formats_from_75]],
  ['device_link_90.o', ['user_75.o', 'owner_75.o'], ['-dlink', formats_host]],
  ['mixed.so', ['cubin_only.o', 'user_75.o', 'owner_75.o', 'device_link_90.o'], formats_shared],
  ['mixed.a', ['cubin_only.o', 'user_75.o', 'owner_75.o', 'device_link_90.o'], ['-lib']],
  ['half_linked.a', ['user.o', 'sample_rdc.o', 'owner.o', 'device_link.o'], ['-lib']],
  ['half_linked.so', ['user.o', 'sample_rdc.o', 'owner.o', 'device_link.o'], formats_shared],

  ['tile_owner.ptx', ['tile.cu'], [formats_rdc_ptx, '-DOWNER']],
  ['tile_helper.ptx', ['tile.cu'], [formats_rdc_ptx, '-DHELPER']],
  ['tile_user.ptx', ['tile.cu'], formats_rdc_ptx],
  ['tile_user.cubin', ['tile_user.ptx'], ['-cubin', '-rdc=true', '-arch=sm_90']],
  ['common.cubin', ['common.ptx'], ['-cubin', '-rdc=true', '-arch=sm_90']],

  ['left.ptx', ['left.cu'], ['-ptx', '-arch=compute_90']],
  ['right.cubin', ['right.cu'], ['-cubin', '-arch=sm_90']],
  ['left.o', ['left.cu'], ['-dc', formats_host]],
  ['right.o', ['right.cu'], ['-dc', formats_host]],
  ['both.o', ['right.o', 'left.o'], ['-dlink', formats_host]],
]
if toolkit_version >= 12080
  formats += [
    ['sample_zstd.fatbin', ['sample.ptx'], [formats_packed, '-compress-mode=size']],
    ['sample_100.cubin', ['sample.ptx'], ['-cubin', '-arch=sm_100']],
  ]
endif
if toolkit_version >= 12090
  formats += [['sample_100f.cubin', ['sample.ptx'], ['-cubin', '-arch=sm_100f']]]
endif
if toolkit_version >= 13000
  formats += [['block_size.fatbin', ['block_size.cu'], ['-fatbin', formats_both]]]
endif

formats_sources = '..' / test_modules / 'formats'
configure_file(input: formats_sources / 'handwritten.ptx', output: 'handwritten.ptx', copy: true)

formats_built = {}
foreach format : formats
  formats_inputs = []
  foreach input : format[1]
    formats_inputs += formats_built.get(input, formats_sources / input)
  endforeach
  formats_built += {
    format[0]: custom_target(
      input: formats_inputs,
      output: format[0],
      depend_files: files(formats_sources / 'private.h'),
      command: [nvcc, '-std=c++17', '@INPUT@', '-o', '@OUTPUT@', format[2]],
      build_by_default: true,
    ),
  }
  modules += formats_built[format[0]]
endforeach
