# Kernels that go wrong on request. Containment rewrites PTX, so they need no other format.
foreach output, source : {
  'faults.ptx': ['faults.cu', nvcc_formats['ptx'], '-lineinfo'],
  'faults_debug.ptx': ['faults.cu', nvcc_formats['ptx'], '-G'],
  'instructions.ptx': ['instructions.cu', ['-ptx', '-arch=compute_90'], '-lineinfo'],
  'large_arrays.ptx': ['large_arrays.cu', nvcc_formats['ptx'], '-lineinfo'],
}
  modules += custom_target(
    input: '..' / test_modules / 'contained' / source[0],
    output: output,
    depfile: output + '.d',
    command: nvcc_command + source[1] + source[2],
    build_by_default: true,
  )
endforeach
