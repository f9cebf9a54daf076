# A kernel and its callback in separate files, in each form that holds LTO IR and some that do not.
lto_only = ['-fatbin', '-rdc=true', '-gencode=arch=compute_75,code=lto_75']
lto_all = [
  '-rdc=true',
  '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(module_sm),
  '-gencode=arch=compute_@0@,code=lto_@0@'.format(module_sm),
]
lto_object = ['-dc', '-dlto', '-arch=sm_' + module_sm, '-Xcompiler=-fPIC']
lto_exact = ['-fmad=false', '-maxrregcount=40', '-Xptxas=-dlcm=cg']

# Each is [output, inputs, nvcc flags]. An input is a source file or an earlier output.
lto_files = [
  ['host.fatbin', ['host.cu'], lto_only],
  ['callback.fatbin', ['callback.cu'], lto_only],
  ['callback_5.fatbin', ['callback.cu'], [lto_only, '-DFACTOR=5']],
  ['callback_kernel.fatbin', ['callback.cu'], [lto_only, '-DWITH_KERNEL']],
  ['host_all.fatbin', ['host.cu'], ['-fatbin', lto_all]],
  ['callback_all.fatbin', ['callback.cu'], ['-fatbin', lto_all]],
  ['callback_exact.fatbin', ['callback.cu'], ['-fatbin', lto_all, lto_exact]],
  ['host_fast.fatbin', ['host.cu'], [lto_only, '--use_fast_math']],
  ['callback_fast.fatbin', ['callback.cu'], [lto_only, '--use_fast_math']],
  ['callback_90a.fatbin', ['callback.cu'],
   ['-fatbin', '-rdc=true', '-gencode=arch=compute_90a,code=lto_90a']],
  ['host.o', ['host.cu'], lto_object],
  ['callback.o', ['callback.cu'], lto_object],
  ['both.a', ['host.o', 'callback.o'], ['-lib']],
  ['host.cubin', ['host.cu'], ['-cubin', '-rdc=true', '-arch=sm_' + module_sm]],
  ['callback.cubin', ['callback.cu'], ['-cubin', '-rdc=true', '-arch=sm_' + module_sm]],
  ['callback.ptx', ['callback.cu'], ['-ptx', '-rdc=true', '-arch=compute_75']],
  ['whole.fatbin', ['whole.cu'], nvcc_formats['fatbin']],
]
if toolkit_version >= 13000
  lto_files += [['callback.ltoir', ['callback.cu'], ['-ltoir', '-dlto', '-arch=sm_75']]]
endif

lto_sources = '..' / test_modules / 'lto'
lto_included = files(lto_sources / 'host.cu', lto_sources / 'callback.cu')
lto_built = {}
foreach file : lto_files
  lto_inputs = []
  foreach input : file[1]
    lto_inputs += lto_built.get(input, lto_sources / input)
  endforeach
  lto_built += {
    file[0]: custom_target(
      'lto_' + file[0],
      input: lto_inputs,
      output: file[0],
      depend_files: file[0] == 'whole.fatbin' ? lto_included : [],
      command: [nvcc, '-std=c++17', '@INPUT@', '-o', '@OUTPUT@', file[2]],
      build_by_default: true,
    ),
  }
  modules += lto_built[file[0]]
endforeach
