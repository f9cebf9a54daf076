project(
  'cuwright',
  'c',
  version: '1.0.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wpedantic',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
  ),
  language: 'c',
)

# The library needs the toolkit's headers alone. nvcc builds modules/, for everything else.
cuda_roots = [get_option('toolkit')]
if get_option('toolkit') == ''
  cuda_roots = run_command(
    'sh', '-c', 'printf "%s\\n" $CUDA_HOME $CUDA_PATH $CONDA_PREFIX',
    check: true,
  ).stdout().split()
  nvcc = find_program('nvcc', required: false)
  if nvcc.found()
    cuda_roots = [fs.parent(fs.parent(nvcc.full_path()))] + cuda_roots
  endif
  cuda_roots += ['/usr/local/cuda', '/opt/cuda']
else
  nvcc = find_program(get_option('toolkit') / 'bin' / 'nvcc', required: false)
endif

cuda_root = ''
cuda_flags = []
foreach root : cuda_roots
  foreach folder : ['include', 'targets/x86_64-linux/include', 'targets/sbsa-linux/include']
    if cuda_root == '' and fs.is_file(root / folder / 'cuda.h')
      cuda_root = root
      # /usr/include is searched anyway, and naming it would upset #include_next.
      cuda_flags = root in ['/', '/usr'] ? [] : ['-isystem', root / folder]
    endif
  endforeach
endforeach
if not cc.has_header('cudaTypedefs.h', args: cuda_flags)
  error('cuda.h was not found. Install the CUDA 12 or 13 headers, or pass -Dtoolkit=DIR.')
endif
cuda_headers = declare_dependency(compile_args: cuda_flags)
if not nvcc.found() and cuda_root != ''
  nvcc = find_program(cuda_root / 'bin' / 'nvcc', required: false)
endif

threads = dependency('threads')
libdl = cc.find_library('dl', required: false)
libm = cc.find_library('m', required: false)
public_include = include_directories('include')

install_headers('include/cuwright.h')
subdir('src')

extras = get_option('extras').require(nvcc.found(), error_message: 'nvcc was not found')
if extras.allowed() and (extras.enabled() or not meson.is_subproject())
  subdir('modules')
  subdir('examples')
  subdir('bench')
  subdir('tests')
endif
