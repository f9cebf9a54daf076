# Device code for the examples, tests and benchmarks. Programs find it in ../modules, from the folder
# that they run in.
module_sm = get_option('module_sm').to_string()
nvcc_formats = {
  'ptx': ['-ptx', '-arch=compute_75'],
  'cubin': ['-cubin', '-arch=sm_' + module_sm],
  'fatbin': [
    '-fatbin',
    '-gencode=arch=compute_@0@,code=sm_@0@'.format(module_sm),
    '-gencode=arch=compute_75,code=compute_75',
  ],
}
nvcc_command = [nvcc, '-std=c++17', '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@']

# Each name is built in all three formats, with these flags.
module_flags = {}

modules = []
foreach name, flags : module_flags
  foreach format, format_flags : nvcc_formats
    modules += custom_target(
      input: name + '.cu',
      output: name + '.' + format,
      depfile: name + '.' + format + '.d',
      command: nvcc_command + format_flags + flags,
      build_by_default: true,
    )
  endforeach
endforeach

subdir('formats')
subdir('names')
